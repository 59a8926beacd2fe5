#include "kernels.hpp"

#include <algorithm>

#include "driver.hpp"

namespace kclock {
namespace {

bool findLink(cu::Address& address, const Image& image) {
  size_t bytes = 0;
  if (image.library) return !driver().cuLibraryGetGlobal(&address, &bytes, image.library, linkSymbol);
  return !driver().cuModuleGetGlobal_v2(&address, &bytes, image.module, linkSymbol);
}

// Word by word, since a copy from the host's memory may wait for the stream.
bool put(const LinkState& link, size_t offset, uint32_t word, cu::Stream stream) {
  return driver().cuMemsetD32Async(link.address + offset, word, 1, stream) == cu::success;
}

}  // namespace

Dispatch dispatchOf(cu::Function function, const unsigned (&grid)[3], const unsigned (&block)[3]) {
  const auto entry = images().entryOf(function);
  return {entry, entry->context, {grid[0], grid[1], grid[2]}, block[0] * block[1] * block[2]};
}

std::vector<Launch> Kernels::choose(const std::vector<Dispatch>& dispatches, StreamId stream,
                                    bool isProfiling) {
  std::vector<Launch> launches;
  for (const Dispatch& dispatch : dispatches) {
    const auto kernel = kernelOf(dispatch);
    if (isProfiling && !kernel->treatment) kernel->treatment = introduce(*kernel, *dispatch.entry);
    // An idle launch is followed too, as a later one may turn its probes on under it.
    const bool matters = kernel->treatment ? *kernel->treatment != Treatment::leave : kernel->link != nullptr;
    if (matters) launches.push_back({kernel, dispatch, isProfiling ? Choice::wanted : Choice::idle});
  }
  if (isProfiling && connection_.asksForEachLaunch && !launches.empty()) select(launches, stream);
  return launches;
}

void Kernels::select(std::vector<Launch>& launches, StreamId stream) {
  const auto isCounted = [](const Launch& launch) { return !launch.dispatch.isConditional(); };
  Message message(MessageKind::select);
  message.longWord(stream).word(std::count_if(launches.begin(), launches.end(), isCounted));
  for (const Launch& launch : launches)
    if (isCounted(launch)) message.word(launch.kernel->number);
  Answer answer = connection_.channel.ask(message);
  for (Launch& launch : launches) {
    if (!isCounted(launch) || static_cast<Choice>(answer.word()) != Choice::wanted)
      launch.choice = Choice::idle;
  }
}

// Nothing can be put between the nodes of a graph, so one that is wanted turns on all nodes of its kernel.
void Kernels::setSwitches(Submission& submission, cu::Stream stream) {
  std::vector<const KernelState*> wanted;
  for (const Launch& launch : submission.launches)
    if (launch.choice == Choice::wanted) wanted.push_back(launch.kernel.get());
  std::sort(wanted.begin(), wanted.end());
  for (Launch& launch : submission.launches) {
    KernelState& kernel = *launch.kernel;
    if (!kernel.link) continue;
    launch.setting =
        kernel.probes.begin(submission.stream, std::binary_search(wanted.begin(), wanted.end(), &kernel));
    launch.hasLink = writeLink(*kernel.link, submission.stream, stream);
    const size_t offset = CudaLink::enabled + (kernel.number - kernel.link->firstKernel) * sizeof(uint32_t);
    if (launch.hasLink && launch.setting.mustWrite) put(*kernel.link, offset, launch.setting.isOn, stream);
    if (launch.setting.isOn && launch.choice == Choice::idle) launch.choice = Choice::discarded;
  }
}

// Also for an idle launch. Another stream may turn its probes on while it runs, and the constant cache could
// then show it the new switch beside the old, null, link.
bool Kernels::writeLink(LinkState& link, StreamId id, cu::Stream stream) {
  if (link.isWritten || link.writers.count(id)) return true;
  const std::vector<uint32_t> words = rings_.linkFor(link.firstKernel);
  for (size_t index = 0; index < words.size(); index++)
    if (!put(link, index * sizeof(uint32_t), words[index], stream)) return false;
  link.writers.insert(id);
  return true;
}

void Kernels::forget(const Image& image) {
  const auto isIt = [&](const auto& known) { return known.first.get() == &image; };
  const auto found = std::find_if(images_.begin(), images_.end(), isIt);
  if (found != images_.end()) images_.erase(found);
}

// A link must lead to the buffer of its own context. A graph, or a launch by mistake, may name a function in
// another.
std::shared_ptr<KernelState> Kernels::kernelOf(const Dispatch& dispatch) {
  const Entry& entry = *dispatch.entry;
  const bool isForeign = dispatch.context && dispatch.context != context_;
  OfImage& known = images_[entry.image];
  std::shared_ptr<KernelState>& kernel = known.kernels[isForeign][entry.symbol];
  if (kernel) return kernel;
  const auto place = entry.image->places.find(entry.symbol);
  const bool hasProbes = place != entry.image->places.end();
  if (hasProbes && !isForeign && !known.link) known.link = makeLink(*entry.image);
  kernel = std::make_shared<KernelState>();
  kernel->obstacle = obstacle_;
  if (hasProbes && !isForeign) kernel->obstacle = known.link->obstacle;
  if (isForeign && obstacle_ == Obstacle::none) kernel->obstacle = Obstacle::otherContext;
  if (hasProbes && kernel->obstacle == Obstacle::none) kernel->link = known.link;
  kernel->number = kernel->link ? kernel->link->firstKernel + place->second : nextOther_++;
  return kernel;
}

std::shared_ptr<LinkState> Kernels::makeLink(const Image& image) {
  const auto link = std::make_shared<LinkState>();
  if (obstacle_ == Obstacle::none && !rings_.exists() && !rings_.create(connection_.slots))
    obstacle_ = Obstacle::noMemory;
  if (obstacle_ != Obstacle::none) {
    link->obstacle = obstacle_;
  } else if (nextProbed_ + image.places.size() > maxKernels) {
    link->obstacle = Obstacle::tooManyKernels;
  } else if (!findLink(link->address, image)) {
    link->obstacle = Obstacle::driverRefusedKernel;
  } else {
    link->firstKernel = nextProbed_;
    nextProbed_ += image.places.size();
  }
  return link;
}

Treatment Kernels::introduce(const KernelState& kernel, const Entry& entry) {
  Channel& channel = connection_.channel;
  Message described(MessageKind::kernel), used(MessageKind::use);
  channel.ask(
      described.word(kernel.number).word(kernel.obstacle).word(entry.image->number).blob(entry.symbol));
  used.word(kernel.number).word(kernel.obstacle).blob("").blob(entry.image->debugName);
  return static_cast<Treatment>(channel.ask(used).word());
}

}  // namespace kclock
