#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include <gradus/runtime/graph.hpp>
#include <gradus/runtime/lockstep.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION lockstep::lockstep(device_id device, index_t pieces) : device_(device) {
  if (pieces > 0) faults_ = uploaded<fault>(device, std::vector<fault>(static_cast<std::size_t>(pieces)));
}

GRADUS_DEFAULTED lockstep::~lockstep() = default;

GRADUS_DEFINITION void lockstep::add(task_reference<> body) {
  struct scope {
    memory_hold& memory;

    ~scope() {
      adding_ = nullptr;
      lent_fault_record = lent_fault{};
      memory.close();
    }
  };
  const scope open{pieces_.emplace_back(device_).memory};
  adding_ = this;
  if (auto* records = faults_.data<fault>()) lent_fault_record = lent_fault{device_, records + pieces_.size() - 1};
  body();
}

GRADUS_DEFINITION std::vector<fault> lockstep::finish() {
  launch();
  std::vector<fault> met(pieces_.size());
  download(met.data(), faults_.data(), std::ssize(met) * index_t{sizeof(fault)});

  const auto room_for = [](const copy_kernel& copy) { return round_up(copy.bytes, sizeof(copy_kernel::word)); };
  index_t bytes = 0;
  for (const copy_kernel& each : downloads_) bytes += room_for(each);
  const storage gathered(device_, bytes);
  std::vector<copy_kernel> gathering = downloads_;
  for (std::byte* next = gathered.data(); copy_kernel & each : gathering)
    each.target = std::exchange(next, next + room_for(each));
  copy_kernel::run(device_, gathering.data(), std::ssize(gathering));

  std::vector<std::byte> on_host(static_cast<std::size_t>(bytes));
  detail::download(device_, on_host.data(), gathered.data(), bytes);
  for (const std::byte* next = on_host.data(); const copy_kernel& each : downloads_)
    std::copy_n(std::exchange(next, next + room_for(each)), each.bytes, each.target);
  return met;
}

GRADUS_DEFINITION void lockstep::for_each(device_id device, index_t count, task_reference<index_t> piece) {
  if (device == cpu::id || count < 2 || adding(device) != nullptr || graph::recording(device) != nullptr) {
    for (index_t i = 0; i < count; ++i) piece(i);
    return;
  }
  lockstep all(device, 0);
  for (index_t i = 0; i < count; ++i) all.add([&] { piece(i); });
  all.launch();
}

GRADUS_DEFINITION void lockstep::keep(launcher run, const void* kernel, std::size_t bytes) {
  pieces_.back().commands.emplace_back(run, kernel, bytes);
}

GRADUS_DEFINITION void lockstep::upload(void* target, const void* source, index_t bytes) {
  const copy_kernel copy{static_cast<std::byte*>(target), nullptr, bytes};
  const std::size_t offset = staged_.size();
  staged_.resize(offset + static_cast<std::size_t>(round_up(bytes, sizeof(copy_kernel::word))));
  std::memcpy(&staged_[offset], source, static_cast<std::size_t>(bytes));
  uploads_.reserve(std::bit_ceil(uploads_.size() + 1));  // So that no copy is ever kept without its source.
  keep(&copy_kernel::run, &copy, sizeof copy);
  uploads_.push_back({&pieces_.back(), pieces_.back().commands.size() - 1, copy, offset});
}

GRADUS_DEFINITION void lockstep::download(void* target, const void* source, index_t bytes) {
  downloads_.push_back({static_cast<std::byte*>(target), static_cast<const std::byte*>(source), bytes});
}

GRADUS_DEFINITION void lockstep::launch() {
  const storage staged = staged_.empty() ? storage() : uploaded<std::byte>(device_, staged_);
  for (auto& [owner, command, copy, offset] : uploads_) {
    copy.source = staged.data() + offset;
    std::memcpy(owner->commands[command].kernel.data(), &copy, sizeof copy);
  }
  while (launch_next()) {
    if (device_ == emulated::id) ++emulated_tally.launches;
  }
}

GRADUS_DEFINITION bool lockstep::launch_next() {
  const auto longest = std::max_element(pieces_.begin(), pieces_.end(),
                                        [](const piece& a, const piece& b) { return a.left() < b.left(); });
  if (longest == pieces_.end() || longest->left() == 0) return false;
  const launcher run = longest->commands[longest->launched].run;
  std::vector<std::byte> kernels;
  index_t count = 0;
  for (piece& each : pieces_) {
    if (each.left() == 0 || each.commands[each.launched].run != run) continue;
    const std::vector<std::byte>& kernel = each.commands[each.launched++].kernel;
    kernels.insert(kernels.end(), kernel.begin(), kernel.end());
    ++count;
  }
  run(device_, kernels.data(), count);
  return true;
}

}  // namespace gradus::detail
