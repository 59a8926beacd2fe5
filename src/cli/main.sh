#!/bin/sh
":" /*
# The build puts these lines before main.js. A shell runs them, and to Node they are a string and a comment.
#
# Node forgets some of what it inherits before any JavaScript runs, and `record` must hand all of it to the program.
# So it is noted here, for capture/program/inheritance.ts.
if [ "${1-}" = record ] && [ -r /proc/self/status ]; then
  # As a command of this shell gets them: Bash ignores more signals for itself. This comes first, because Dash
  # unblocks all signals once it has run a command outside a subshell.
  export KCLOCK_START_STATE="$(PATH=$PATH:/usr/bin:/bin; exec cat /proc/self/status /proc/self/limits 2>/dev/null)"

  # The pattern also finds the directory that it reads, which is closed by now, and this script.
  export KCLOCK_START_DESCRIPTORS=
  for kclock_path in /proc/self/fd/*; do
    if [ -e "$kclock_path" ] && ! [ "$kclock_path" -ef "$0" ]; then
      KCLOCK_START_DESCRIPTORS="$KCLOCK_START_DESCRIPTORS $kclock_path"
    fi
  done

  # A shell adds variables, and Dash drops those with odd names, such as Bash's exported functions. The original
  # travels in parts, since one variable holds only 128 KiB.
  kclock_count=0
  for kclock_part in $(PATH=$PATH:/usr/bin:/bin; exec base64 -w 65536 /proc/$$/environ 2>/dev/null); do
    export "KCLOCK_START_ENVIRONMENT_$kclock_count=$kclock_part"
    kclock_count=$((kclock_count + 1))
  done
fi
exec node -- "$0" "$@"
*/
