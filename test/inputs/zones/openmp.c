// The ratio in a target region; three launches of two teams that nobody announces; and a block on the host.

#include <stdio.h>

#include "ratio.h"

int main(void) {
  KC_SESSION();
  kc_u64 sum = 0;
#pragma omp target teams distribute num_teams(2) reduction(+ : sum)
  for (int run = 0; run < 100; run++) {
    KC_KERNEL("ratio");
    sum += stages(kc_context, run, 20000);
  }
  KC_LAUNCH();

  for (int launch = 0; launch < 3; launch++) {
#pragma omp target teams num_teams(2) reduction(+ : sum)
    {
      KC_KERNEL("teams");
      KC_ZONE_ANY("loose");
      sum += churn(launch, 1000);
    }
  }

  KC_KERNEL("report");
  printf("%llu\n", sum);
  return 0;
}
