#include "launch.hpp"

namespace kclock {
namespace {

// `content` is that of its buffer, or empty if it has none. Nothing is told unless all can be.
void tellOf(const Launch& launch, std::string_view content) {
  constexpr uint32_t slotsPerMessage = 1 << 16;
  Identity& kernel = *launch.identity;
  Device& device = launch.device();
  BufferHeader header{};
  content.remove_prefix(content.copy(reinterpret_cast<char*>(&header), sizeof header));
  const uint32_t slots = content.size() / slotBytes;

  const auto timeOf = [&](cl_profiling_info name) {
    return valueOf<cl_ulong>(next.clGetEventProfilingInfo, launch.event.get(), name);
  };
  const cl_ulong start = timeOf(CL_PROFILING_COMMAND_START), end = timeOf(CL_PROFILING_COMMAND_END);
  const uint32_t begin = device.position, base[3] = {};
  Message message(MessageKind::launch);
  message.word(kernel.number).word(Choice::wanted).word(kernel.treatment).word(false);
  message.triple(base).triple(launch.grid[0] ? launch.grid : header.grid).word(begin).word(begin + slots);
  message.longWord(kernel.dropped + header.dropped).word(end > 0 ? 64 : 0).longWord(start).longWord(end);
  device.channel().tell(message.longWord(launch.madeAt.count()));
  device.position += slots;
  kernel.dropped += header.dropped;
  for (uint32_t sent = 0; sent < slots; sent += slotsPerMessage) {
    const auto part = content.substr(size_t{sent} * slotBytes, size_t{slotsPerMessage} * slotBytes);
    device.channel().tell(Message(MessageKind::slots).word(begin + sent).lastBlob(part));
  }
  device.channel().tell(Message(MessageKind::released).word(device.position));
  device.unsent--;
}

}  // namespace

cl_int Launch::status() const {
  cl_int value = CL_COMPLETE;
  const cl_int error =
      next.clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, nullptr);
  return error == CL_SUCCESS ? value : error;
}

void Launch::send() {
  if (status() != CL_COMPLETE) return;
  if (!loan) return tellOf(*this, {});
  // A status is no synchronisation point: only a wait makes the records visible. It returns at once.
  const cl_event ended = event.get();
  if (next.clWaitForEvents(1, &ended) != CL_SUCCESS) return;
  Twin& twin = *identity->twin;
  Reader& reader = twin.readers.try_emplace(deviceHandle, context, deviceHandle).first->second;
  const std::string_view content = loan->buffer->read(reader);
  if (content.empty()) return;
  tellOf(*this, content);
  // It is only kept to save time.
  hadMemoryFor([&] { twin.buffers.takeBack(std::move(loan->buffer), reader); });
}

}  // namespace kclock
