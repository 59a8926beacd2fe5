#include "cells.hpp"

#include <pthread.h>

#include <algorithm>

namespace kclock {
namespace {

constexpr uint32_t cellWords = kc_detail_cell_words;
constexpr uint32_t pageWords = 1 << 14;
constexpr size_t messageWords = 1 << 18;

}  // namespace

// A copy has no order, so what a tag vouches for is read after it: no page is fetched before the last tag.
void Cells::send(Channel& channel, uint32_t count) {
  Words complete;
  for (const uint32_t cell : std::exchange(unfinished_, {})) sortOut(cell, 1, complete);
  sortOut(seen_, count - seen_, complete);
  seen_ = count;
  for (const uint32_t cell : complete) {
    if (!inherited_.erase(cell)) add(cellAt(cell));
    if (cells_.size() + records_.size() > messageWords) flush(channel);
  }
  flush(channel);
  pages_.clear();
}

void Cells::inherit(uint32_t count) {
  Words complete;
  sortOut(0, count, complete);
  seen_ = count;
  for (const uint32_t cell : unfinished_)
    if (isCallers(cell)) inherited_.insert(cell);
  unfinished_.assign(inherited_.begin(), inherited_.end());
}

std::optional<Room> Cells::held() {
  Room room;
  for (const uint32_t cell : unfinished_) {
    if (!isCallers(cell)) return {};
    room.cells = std::max(room.cells, cell + 1);
    // A stream's later chunks lie further on.
    uint32_t slots = 0;
    for (const uint32_t* chunk = cellAt(cell) + kc_detail_cell_first_chunk;
         isChunk(chunk) && chunk[kc_detail_chunk_end] >= slots; chunk = slotAt(slots - 1))
      slots = chunk[kc_detail_chunk_end] + 1;
    room.slots = std::max(room.slots, slots);
  }
  return room;
}

void Cells::sortOut(uint32_t first, uint32_t count, Words& complete) {
  const Words tags = memory_.sample(layout_.cell(first) + 4 * kc_detail_cell_tag, count, cellWords);
  for (uint32_t index = 0; index < count; index++)
    (tags[index] ? complete : unfinished_).push_back(first + index);
}

void Cells::add(const uint32_t* cell) {
  sites_.insert(longAt(cell + kc_detail_cell_site));
  const size_t start = cells_.size();
  cells_.insert(cells_.end(), cell, cell + cellWords);
  cells_[start + kc_detail_cell_first_chunk + kc_detail_chunk_slots] = gather(cell);
}

// Follows a stream's chunks, and gives the number of records in them.
uint32_t Cells::gather(const uint32_t* cell) {
  if (cell[kc_detail_cell_tag] != kc_detail_kind_stream) return 0;
  const uint64_t tried =
      longAt(cell + kc_detail_cell_records) + cell[kc_detail_cell_reserved] - kc_detail_records_bias;
  const uint32_t wanted = std::min<uint64_t>(tried, layout_.limit.slots);
  uint32_t kept = 0;
  for (const uint32_t* chunk = cell + kc_detail_cell_first_chunk; kept < wanted && isChunk(chunk);) {
    const uint32_t end = chunk[kc_detail_chunk_end];
    for (uint32_t slot = end - chunk[kc_detail_chunk_slots]; slot < end && kept < wanted; slot++, kept++) {
      const uint32_t* record = slotAt(slot);
      sites_.insert(longAt(record + kc_detail_record_site));
      records_.insert(records_.end(), record, record + layout_.slotWords);
    }
    if (kept < wanted) chunk = slotAt(end);
  }
  return kept;
}

void Cells::flush(Channel& channel) {
  if (cells_.empty()) return;
  wire::Cells message;
  message.cells = wire::bytesOf(cells_.data(), cells_.size());
  message.records = wire::bytesOf(records_.data(), records_.size());
  channel.tell(message);
  cells_.clear();
  records_.clear();
}

bool Cells::isCallers(uint32_t cell) const {
  const auto caller = static_cast<uint32_t>(pthread_self() / kc_detail_smallest_thread);
  return memory_.isHost() && memory_.sample(layout_.cell(cell) + 4 * kc_detail_cell_owner, 1)[0] == caller;
}

bool Cells::isChunk(const uint32_t* chunk) const {
  const uint32_t end = chunk[kc_detail_chunk_end], slots = chunk[kc_detail_chunk_slots];
  return slots > 0 && slots <= end && end < layout_.limit.slots;
}

const uint32_t* Cells::cellAt(uint32_t cell) {
  return fetch(layout_.cell(0), cell, seen_, cellWords);
}

const uint32_t* Cells::slotAt(uint32_t slot) {
  return fetch(layout_.slot(0), slot, layout_.limit.slots, layout_.slotWords);
}

// One of `count` items of so many words each. The host's are read in place, since their neighbours may be in
// use.
const uint32_t* Cells::fetch(uint64_t start, uint32_t index, uint32_t count, uint32_t words) {
  if (memory_.isHost()) return reinterpret_cast<const uint32_t*>(start) + uint64_t{index} * words;
  const uint32_t perPage = pageWords / words, first = index - index % perPage;
  const uint64_t address = start + uint64_t{4} * first * words;
  Words& page = pages_[address];
  if (page.empty()) page = memory_.read(address, std::min(perPage, count - first) * words);
  return &page[(index - first) * words];
}

}  // namespace kclock
