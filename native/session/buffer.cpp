#include "buffer.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

namespace kclock {
namespace {

constexpr uint32_t cellWords = kc_detail_cell_words;
constexpr uint32_t pageSlots = 1 << 12;
constexpr size_t messageWords = 1 << 18;

uint64_t longAt(const uint32_t* words) {
  return uint64_t{words[1]} << 32 | words[0];
}

uint64_t monotonicNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Message messageOf(int kind) {
  return Message(static_cast<MessageKind>(kind));
}

}  // namespace

Message greeting(int interface, const char* version) {
  return messageOf(kc_detail_message_session).word(interface).blob(version);
}

Buffer::Buffer(const char* version, const kc_detail_device& device)
    : memory_(device), slotWords_(device.survey.words[kc_detail_survey_slot_words]) {
  std::error_code ignored;
  Message session = greeting(KC_DETAIL_INTERFACE, version);
  session.blob(device.api).blob(device.name).longWord(device.number).longWord(device.hertz);
  session.blob(&device.survey, sizeof device.survey).blob(std::filesystem::current_path(ignored).native());
  Answer answer = channel_.ask(session);
  cellLimit_ = answer.word();
  slotLimit_ = answer.word();
  const uint32_t everyGroup = answer.word();
  if (everyGroup == 0) return;
  try {
    allocate(everyGroup);
    sinceNs_ = monotonicNs();
  } catch (const Unreadable&) {
    address_ = 0;
    report(kc_detail_request_end, kc_detail_mishap_no_memory);
  }
}

void Buffer::allocate(uint32_t everyGroup) {
  arena_ = kc_detail_control_cells + cellLimit_ * cellWords;
  address_ = memory_.allocate(4 * (arena_ + uint64_t{slotLimit_} * slotWords_));
  if (!address_) throw Unreadable();
  Words control(kc_detail_control_leftovers);
  control[kc_detail_control_self] = address_;
  control[kc_detail_control_self + 1] = address_ >> 32;
  control[kc_detail_control_every_group] = everyGroup;
  control[kc_detail_control_cell_limit] = cellLimit_;
  control[kc_detail_control_arena] = arena_;
  control[kc_detail_control_slot_limit] = slotLimit_;
  memory_.write(address_, control);
}

// After a reset of the device, the address may be the program's, and must not be written.
Buffer::Words Buffer::readControl() const {
  Words control = memory_.read(address_, kc_detail_control_leftovers);
  if (longAt(&control[kc_detail_control_self]) != address_) throw Unreadable();
  return control;
}

void Buffer::drain(int request) try {
  if (!address()) return;
  if (!memory_.wait()) {
    if (request == kc_detail_request_launch) return;
    throw Unreadable();
  }
  const uint64_t nowNs = monotonicNs();
  const Words control = readControl();
  const uint32_t cellCursor = control[kc_detail_control_cell_cursor];
  dropped_ = longAt(&control[kc_detail_control_dropped]);
  // For the kernels that another thread has launched since the first wait.
  memory_.wait();
  sendCells(std::min(cellCursor, cellLimit_));
  report(request, kc_detail_mishap_none);
  if (unfinished_.empty()) sinceNs_ = nowNs;
  // Streams that enter while it is being emptied are dropped, so that is not done for little.
  const bool isFilling =
      cellCursor >= cellLimit_ / 8 || control[kc_detail_control_slot_cursor] >= slotLimit_ / 8;
  if (request == kc_detail_request_launch && unfinished_.empty() && isFilling) recycle(cellCursor);
} catch (const Unreadable&) {
  address_ = 0;
  sites_.clear();
  report(kc_detail_request_end, kc_detail_mishap_unreadable);
}

// A long stream must not make each drain read all the cells after its own again.
void Buffer::sendCells(uint32_t count) {
  for (const uint32_t cell : std::exchange(unfinished_, {})) addCells(cell, 1);
  addCells(seen_, count - seen_);
  seen_ = count;
  flush();
  pages_.clear();
}

void Buffer::addCells(uint32_t first, uint32_t count) {
  const uint64_t start = at(kc_detail_control_cells + uint64_t{first} * cellWords);
  // A copy has no order, so what a tag vouches for is read after it.
  const Words tags = memory_.read(start, size_t{count} * cellWords);
  Words all = memory_.read(start, tags.size());
  for (size_t word = 0; word < all.size(); word += cellWords) {
    if (tags[word + kc_detail_cell_tag] == 0) {
      unfinished_.push_back(first + word / cellWords);
      continue;
    }
    uint32_t* cell = &all[word];
    sites_.insert(longAt(cell + kc_detail_cell_site));
    cell[kc_detail_cell_link + kc_detail_link_slots] = gather(cell);
    cells_.insert(cells_.end(), cell, cell + cellWords);
    if (cells_.size() + records_.size() > messageWords) flush();
  }
}

void Buffer::flush() {
  if (cells_.empty()) return;
  Message message = messageOf(kc_detail_message_cells);
  channel_.tell(message.blob(cells_.data(), 4 * cells_.size()).blob(records_.data(), 4 * records_.size()));
  cells_.clear();
  records_.clear();
}

// Follows a stream's chunks, and gives the number of records in them.
uint32_t Buffer::gather(const uint32_t* cell) {
  if (cell[kc_detail_cell_tag] != kc_detail_kind_stream) return 0;
  const uint64_t tried =
      longAt(cell + kc_detail_cell_records) + cell[kc_detail_cell_reserved] - kc_detail_records_bias;
  const uint32_t wanted = std::min<uint64_t>(tried, slotLimit_);
  uint32_t kept = 0;
  for (const uint32_t* link = cell + kc_detail_cell_link; kept < wanted;
       link = slotAt(link[kc_detail_link_end])) {
    const uint32_t end = link[kc_detail_link_end], slots = link[kc_detail_link_slots];
    if (slots == 0 || slots > end || end >= slotLimit_) break;
    for (uint32_t slot = end - slots; slot < end && kept < wanted; slot++, kept++) {
      const uint32_t* record = slotAt(slot);
      sites_.insert(longAt(record + kc_detail_record_site));
      records_.insert(records_.end(), record, record + slotWords_);
    }
    if (kept == wanted) break;
  }
  return kept;
}

const uint32_t* Buffer::slotAt(uint32_t slot) {
  const uint32_t first = slot - slot % pageSlots;
  Words& page = pages_[first];
  if (page.empty()) {
    page = memory_.read(at(arena_ + uint64_t{first} * slotWords_),
                        std::min(pageSlots, slotLimit_ - first) * slotWords_);
  }
  return &page[(slot - first) * slotWords_];
}

// Turns new streams away, and tells whether none has entered since the cursor was read.
bool Buffer::close(uint32_t cellCursor) {
  if (memory_.isHost()) {
    auto* cursor = reinterpret_cast<uint32_t*>(at(kc_detail_control_cell_cursor));
    return __atomic_compare_exchange_n(cursor, &cellCursor, cellLimit_, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
  }
  memory_.write(at(kc_detail_control_cell_limit), {0});
  return memory_.wait() && readControl()[kc_detail_control_cell_cursor] == cellCursor;
}

void Buffer::recycle(uint32_t cellCursor) {
  if (close(cellCursor)) {
    const uint64_t usedSlots = std::min(readControl()[kc_detail_control_slot_cursor], slotLimit_);
    const uint64_t cellsEnd = kc_detail_control_cells + uint64_t{seen_} * cellWords;
    memory_.clear(at(kc_detail_control_leftovers), 4 * (cellsEnd - kc_detail_control_leftovers));
    memory_.clear(at(arena_), 4 * usedSlots * slotWords_);
    memory_.write(at(kc_detail_control_slot_cursor), {0});
    memory_.write(at(kc_detail_control_cell_cursor), {0});
    seen_ = 0;
  }
  memory_.write(at(kc_detail_control_cell_limit), {cellLimit_});
  memory_.wait();
}

// Texts are fetched anew each time, since another library may have come to the same address.
void Buffer::report(int request, int mishap) {
  Message message = messageOf(kc_detail_message_drained);
  message.word(request)
      .word(mishap)
      .word(unfinished_.size())
      .longWord(dropped_)
      .longWord(sinceNs_)
      .longWord(monotonicNs());
  for (const uint64_t site : sites_) {
    if (site > kc_detail_payload_site)
      message.longWord(site).blob(memory_.text(site, at(kc_detail_control_text)));
  }
  sites_.clear();
  channel_.tell(message);
}

}  // namespace kclock
