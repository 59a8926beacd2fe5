#include "cells.hpp"

#include <algorithm>

namespace kclock {
namespace {

constexpr uint32_t pageWords = 1 << 14;
constexpr size_t messageWords = 1 << 18;

}  // namespace

// A copy has no order, so what a tag vouches for is read after it: no page is fetched before the last tag.
Words Cells::takeComplete(uint32_t count) {
  Words complete;
  for (const uint32_t index : std::exchange(unfinished_, {})) sortOut(index, 1, complete);
  sortOut(seen_, count - seen_, complete);
  seen_ = count;
  return complete;
}

void Cells::sortOut(uint32_t first, uint32_t count, Words& complete) {
  const Pool& pool = layout_.cells;
  const Words tags =
      memory_.sample(layout_.word(pool.block(first) + kc_detail_cell_tag), count, pool.blockWords);
  for (uint32_t index = first; index < first + count; index++)
    tags[index - first] ? complete.push_back(pool.block(index)) : unfinished_.push_back(index);
}

Words Cells::send(Channel& channel, const Words& cells) {
  Words blocks;
  for (const uint32_t cell : cells) {
    add(cell, blocks);
    if (message_.size() > messageWords) flush(channel);
  }
  flush(channel);
  pages_.clear();
  return blocks;
}

// src/capture/backends/header/remains.ts does the same for a program that has died.
void Cells::add(uint32_t cell, Words& blocks) {
  const uint32_t* words = fetch(layout_.cells, cell);
  const size_t start = message_.size();
  message_.insert(message_.end(), words, words + kc_detail_cell_sent);
  sites_.insert(longAt(words + kc_detail_cell_site));
  blocks.push_back(cell);
  uint32_t nodes = 0;
  for (uint32_t bucket = kc_detail_cell_buckets; bucket < kc_detail_cell_lanes; bucket++)
    nodes += addList(layout_.nodes, words[bucket], kc_detail_node_next, blocks);
  for (size_t at = start + kc_detail_cell_sent; at < message_.size(); at += kc_detail_node_words)
    sites_.insert(longAt(&message_[at + kc_detail_node_site]));
  const uint32_t chunks =
      addList(layout_.chunks, words[kc_detail_cell_chunks], kc_detail_chunk_older, blocks);
  message_[start + kc_detail_cell_nodes] = nodes;
  message_[start + kc_detail_cell_chunks] = chunks;
}

// Gives the list's length. The program may have written over the buffer, so no link is trusted.
uint32_t Cells::addList(const Pool& pool, uint32_t first, uint32_t linkAt, Words& blocks) {
  uint32_t count = 0;
  for (uint32_t block = first; pool.has(block) && count < pool.limit; count++) {
    const uint32_t* words = fetch(pool, block);
    message_.insert(message_.end(), words, words + pool.blockWords);
    blocks.push_back(block);
    block = words[linkAt];
  }
  return count;
}

void Cells::flush(Channel& channel) {
  if (message_.empty()) return;
  wire::Cells message;
  message.words = wire::bytesOf(message_.data(), message_.size());
  channel.tell(message);
  message_.clear();
}

// The host's blocks are read in place, since their neighbours may be in use.
const uint32_t* Cells::fetch(const Pool& pool, uint32_t block) {
  if (memory_.isHost()) return reinterpret_cast<const uint32_t*>(layout_.word(block));
  const uint32_t perPage = pageWords - pageWords % pool.blockWords;
  const uint32_t first = block - (block - pool.first) % perPage;
  Words& page = pages_[first];
  if (page.empty()) page = memory_.read(layout_.word(first), std::min(perPage, pool.end() - first));
  return &page[block - first];
}

}  // namespace kclock
