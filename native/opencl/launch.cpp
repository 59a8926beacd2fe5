#include "launch.hpp"

namespace kclock {
namespace {

std::optional<wire::Anchors> anchorsOf(cl_event event) {
  wire::Anchors anchors;
  anchors.bits = 64;
  anchors.start = valueOf<cl_ulong>(next.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
  anchors.end = valueOf<cl_ulong>(next.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
  return anchors.end > 0 ? std::optional(anchors) : std::nullopt;
}

void tellOfRecords(Device& device, std::string_view records) {
  constexpr size_t bytesPerMessage = 1 << 20;
  while (records.size() >= slotBytes) {
    wire::Slots slots;
    slots.position = device.position;
    slots.records = records.substr(0, bytesPerMessage);
    device.channel().tell(slots);
    device.position += slots.records.size() / slotBytes;
    records.remove_prefix(slots.records.size());
  }
  wire::Released released;
  released.position = device.position;
  device.channel().tell(released);
}

// `content` is that of its buffer, or empty if it has none. None of these messages needs the heap, so all are
// told.
void tellOf(const Launch& launch, std::string_view content) {
  Identity& kernel = *launch.identity;
  Device& device = launch.device();
  BufferHeader header{};
  content.remove_prefix(content.copy(reinterpret_cast<char*>(&header), sizeof header));
  kernel.dropped += header.dropped;

  wire::Launch message;
  message.kernel = kernel.number;
  message.choice = Choice::wanted;
  message.treatment = kernel.treatment;
  message.grid = wire::tripleOf(launch.grid[0] ? launch.grid : header.grid);
  message.begin = device.position;
  message.end = device.position + content.size() / slotBytes;
  message.droppedSoFar = kernel.dropped;
  message.anchors = anchorsOf(launch.event.get());
  message.submittedAt = launch.madeAt.count();
  device.channel().tell(message);
  tellOfRecords(device, content);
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
