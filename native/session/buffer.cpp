#include "buffer.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

namespace kclock {
namespace {

uint64_t monotonicNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Under `--profile-from-start off`, the CUDA shim sets that word before each launch: to `opening` between the
// profiler's calls, and otherwise to 0. False if it will not.
bool isGatedByCudaShim(uint64_t address, uint32_t opening) {
  using Find = int (*)(const char* name, void** function, int version, uint64_t flags);
  void* const driver = dlopen(cudaDriverName, RTLD_LAZY | RTLD_NOLOAD);
  const auto find = reinterpret_cast<Find>(driver ? dlsym(driver, "cuGetProcAddress") : nullptr);
  void* gate = nullptr;
  if (find) find(cudaGateFunction, &gate, 0, 0);
  if (driver) dlclose(driver);
  return gate && reinterpret_cast<bool (*)(uint64_t, uint32_t)>(gate)(address, opening);
}

wire::SessionDevice describe(const kc_detail_device& device) {
  std::error_code ignored;
  wire::SessionDevice described;
  described.api = device.api;
  described.name = device.name;
  described.number = device.number;
  described.steadyHertz = device.hertz;
  described.survey.assign(std::begin(device.survey.words), std::end(device.survey.words));
  described.directory = std::filesystem::current_path(ignored).native();
  return described;
}

}  // namespace

wire::Session greeting(int interface, const char* version) {
  wire::Session session;
  session.headerInterface = interface;
  session.version = version;
  return session;
}

Fork Fork::of(uint64_t address) {
  auto* const control = reinterpret_cast<uint32_t*>(address);
  std::fill_n(control + kc_detail_control_dropped, 2, 0);
  return {control[kc_detail_control_cell_cursor], monotonicNs()};
}

bool Fork::hasStreamsSince(uint64_t address) const {
  auto* const control = reinterpret_cast<uint32_t*>(address);
  return __atomic_load_n(control + kc_detail_control_cell_cursor, __ATOMIC_RELAXED) != cellCursor ||
         __atomic_load_n(control + kc_detail_control_dropped, __ATOMIC_RELAXED) != 0;
}

Buffer::Buffer(const char* version, const kc_detail_device& device, std::optional<Fork> fork)
    : memory_(device) {
  wire::Session session = greeting(KC_DETAIL_INTERFACE, version);
  session.device = describe(device);
  const wire::SessionOrders orders = channel_.ask(session);
  layout_.limit = {orders.cells, orders.slots};
  layout_.slotWords = device.survey.words[kc_detail_survey_slot_words];
  const uint32_t everyGroup = orders.everyGroup;
  if (everyGroup == 0) return;
  const uint64_t earlier = device.survey.words[kc_detail_survey_recorder];
  if (fork) {
    layout_.address = earlier;
    cells_.inherit(std::min(fork->cellCursor, layout_.limit.cells));
    sinceNs_ = fork->ns;
    return;
  }
  try {
    memory_.isHost() && earlier ? inherit(earlier) : allocate(everyGroup);
    if (std::string_view(device.api) == "cuda") obeyProfilerCalls(everyGroup);
    sinceNs_ = monotonicNs();
  } catch (const Unreadable&) {
    layout_.address = 0;
    report(kc_detail_request_end, SessionLoss::noMemory);
  }
}

void Buffer::allocate(uint32_t everyGroup) {
  const uint64_t address = layout_.address = memory_.allocate(layout_.slot(layout_.limit.slots));
  if (!address) throw Unreadable();
  Words control(kc_detail_control_leftovers);
  control[kc_detail_control_self] = address;
  control[kc_detail_control_self + 1] = address >> 32;
  control[kc_detail_control_every_group] = everyGroup;
  control[kc_detail_control_cell_limit] = layout_.limit.cells;
  control[kc_detail_control_arena] = (layout_.slot(0) - address) / 4;
  control[kc_detail_control_slot_limit] = layout_.limit.slots;
  memory_.write(address, control);
}

void Buffer::obeyProfilerCalls(uint32_t everyGroup) {
  const uint64_t gate = layout_.word(kc_detail_control_every_group);
  if (isGatedByCudaShim(gate, everyGroup)) memory_.write(gate, {0});
}

// A forked child keeps its copy of the buffer. In a new one, a stream that was running at the fork would end
// in another's cell.
void Buffer::inherit(uint64_t address) {
  layout_.address = address;
  const uint32_t cellCursor = readControl()[kc_detail_control_cell_cursor];
  cells_.inherit(std::min(cellCursor, layout_.limit.cells));
  memory_.write(layout_.word(kc_detail_control_dropped), {0, 0});
  empty(cellCursor, *cells_.held());
}

// After a reset of the device, the address may be the program's, and must not be written.
Words Buffer::readControl() const {
  Words control = memory_.sample(layout_.address, kc_detail_control_leftovers);
  if (longAt(&control[kc_detail_control_self]) != layout_.address) throw Unreadable();
  return control;
}

void Buffer::drain(int request) try {
  if (!address()) return;
  const bool isLaunch = request == kc_detail_request_launch;
  if (!memory_.wait(isLaunch)) {
    if (isLaunch) return;
    throw Unreadable();
  }
  // While kclock is stopped the records stay here, and the device counts those that find no room.
  if (isLaunch && !channel_.admits(0) && channel_.isOpen()) return;
  const uint64_t nowNs = monotonicNs();
  const Words control = readControl();
  const uint32_t cellCursor = control[kc_detail_control_cell_cursor];
  dropped_ = longAt(&control[kc_detail_control_dropped]);
  hasForeignZones_ = control[kc_detail_control_foreign_zones];
  // For the kernels that another thread has launched since the first wait.
  memory_.wait();
  cells_.send(channel_, std::min(cellCursor, layout_.limit.cells));
  report(request, SessionLoss::none);
  if (cells_.running() == 0) sinceNs_ = nowNs;
  const std::optional<Room> held = isLaunch ? cells_.held() : std::nullopt;
  if (held && isWorthEmptying(control, *held)) empty(cellCursor, *held);
} catch (const Unreadable&) {
  layout_.address = 0;
  cells_.takeSites();
  report(kc_detail_request_end, SessionLoss::unreadable);
}

// Streams that enter while it is being emptied are dropped, so that is not done for little. But whatever lies
// before a running stream's next chunk will be held with it.
bool Buffer::isWorthEmptying(const Words& control, Room held) const {
  const uint32_t parts = held.cells > 0 ? 1024 : 8;
  return control[kc_detail_control_cell_cursor] >= held.cells + layout_.limit.cells / parts ||
         control[kc_detail_control_slot_cursor] >= held.slots + layout_.limit.slots / parts;
}

// Turns new streams away, and tells whether none has entered since the cursor was read.
bool Buffer::close(uint32_t cellCursor) {
  if (memory_.isHost()) {
    auto* cursor = reinterpret_cast<uint32_t*>(layout_.word(kc_detail_control_cell_cursor));
    return __atomic_compare_exchange_n(cursor, &cellCursor, layout_.limit.cells, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
  }
  memory_.write(layout_.word(kc_detail_control_cell_limit), {0});
  return memory_.wait() && readControl()[kc_detail_control_cell_cursor] == cellCursor;
}

void Buffer::empty(uint32_t cellCursor, Room held) {
  const auto clear = [&](uint64_t from, uint64_t to) { memory_.clear(from, std::max(from, to) - from); };
  if (close(cellCursor)) {
    const uint32_t slotCursor = readControl()[kc_detail_control_slot_cursor];
    // The host's streams leave no room to each other.
    clear(memory_.isHost() ? layout_.cell(held.cells) : layout_.word(kc_detail_control_leftovers),
          layout_.cell(std::min(cellCursor, layout_.limit.cells)));
    clear(layout_.slot(held.slots), layout_.slot(std::min(slotCursor, layout_.limit.slots)));
    memory_.write(layout_.word(kc_detail_control_slot_cursor), {held.slots});
    memory_.write(layout_.word(kc_detail_control_cell_cursor), {held.cells});
    cells_.restartAt(held.cells);
  }
  memory_.write(layout_.word(kc_detail_control_cell_limit), {layout_.limit.cells});
  memory_.wait();
}

// Texts are fetched anew each time, since another library may have come to the same address.
void Buffer::report(int request, SessionLoss loss) {
  wire::Drained drained;
  drained.request = request;
  drained.loss = loss;
  drained.unfinished = cells_.running();
  drained.droppedSoFar = dropped_;
  drained.notBefore = sinceNs_;
  drained.notAfter = monotonicNs();
  drained.hasForeignZones = hasForeignZones_;
  for (const uint64_t address : cells_.takeSites()) {
    if (address <= kc_detail_payload_site) continue;
    wire::SessionSite& site = drained.sites.emplace_back();
    site.address = address;
    site.text = memory_.text(address, layout_.word(kc_detail_control_text));
  }
  channel_.tell(drained);
}

}  // namespace kclock
