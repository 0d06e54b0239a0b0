#pragma once

#include <algorithm>
#include <iterator>
#include <utility>

#include <gradus/nn/cache_rows.hpp>
#include <gradus/runtime/lockstep.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Memory that counts against the bytes of a cache and its forks for as long as it lives.
class cache_block {
 public:
  cache_block(device_id device, index_t bytes, const cache_options& options)
      : memory_(storage::exact(device, bytes)), bytes_(bytes), used_(options.counter) {
    const index_t needed = used_->fetch_add(bytes) + bytes;
    if (needed <= options.max_bytes || options.max_bytes <= 0) return;
    used_->fetch_sub(bytes);
    fail(failure_code::limit_exceeded, "kv_cache: ", needed, " bytes are needed, but the limit is ", options.max_bytes);
  }
  cache_block(const cache_block&) = delete;
  cache_block& operator=(const cache_block&) = delete;
  ~cache_block() { used_->fetch_sub(bytes_); }

  [[nodiscard]] std::byte* data() const noexcept { return memory_.data(); }

 private:
  storage memory_;
  index_t bytes_;
  std::shared_ptr<std::atomic<index_t>> used_;
};

inline std::byte* data_of(const std::shared_ptr<cache_block>& block) { return block ? block->data() : nullptr; }

inline index_t blocks_for(index_t length) { return divide_up(length, block_length); }

/// The first block that the token after `length` others can see.
inline index_t first_seen_block(index_t window, index_t length) {
  return window == 0 ? 0 : std::max<index_t>(0, length + 1 - window) / block_length;
}

inline index_t element_bytes(cache_format format) {
  index_t bytes = 0;
  with_cache_element(format, [&]<class T>() { bytes = sizeof(T); });
  return bytes;
}

GRADUS_DEFINITION index_t most_row_bytes(const state_places& places, cache_format format, index_t length,
                                         index_t chunk) {
  constexpr index_t marks = 2;
  index_t bytes = length > 0 ? (marks + 2) * places.recurrent_bytes() : 0;
  for (const auto& [window, elements] : places.groups) {
    const index_t in_windows = (marks + 1) * (blocks_for(window) + 1) + blocks_for(chunk);
    bytes +=
        (window > 0 ? std::min(blocks_for(length), in_windows) : blocks_for(length)) * elements * element_bytes(format);
  }
  return bytes;
}

GRADUS_DEFINITION cache_rows::cache_rows(device_id device, const state_places& places, index_t rows,
                                         cache_options options)
    : device_(device), places_(std::make_shared<const state_places>(places)), options_(std::move(options)) {
  if (rows < 0) fail(failure_code::invalid_argument, "kv_cache: a size is negative: ", rows, " rows");
  rows_.resize(static_cast<std::size_t>(rows));
  if (!options_.counter) options_.counter = std::make_shared<std::atomic<index_t>>(0);
  upload_table();
}

inline const state_places no_places;

GRADUS_DEFINITION const state_places& cache_rows::places() const noexcept { return places_ ? *places_ : no_places; }

GRADUS_DEFINITION const state_places::attention_slot& cache_rows::slot(index_t index) const {
  return places().attention[checked_row("kv_cache: layer", index, std::ssize(places().attention))];
}

GRADUS_DEFINITION void cache_rows::grow(std::span<const index_t> lengths) {
  require_one_per_row("kv_cache: grow", lengths.size(), size());
  being_read_.clear();
  const bool is_recurrent = places().recurrent_bytes() > 0;
  std::vector<recurrent_path> paths(is_recurrent ? rows_.size() : 0);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (lengths[i] <= rows_[i].length) continue;
    free_passed_blocks(rows_[i]);
    make_room(rows_[i], lengths[i]);
    if (is_recurrent) paths[i] = path_to(rows_[i], lengths[i]);
  }

  // Only now is it certain that the limit allows it.
  std::vector<recurrent_row> moving(paths.size());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    row_blocks& row = rows_[i];
    for (std::size_t k = 0; k < row.marks.size(); ++k) {
      if (row.length < row.planned_marks[k] && row.planned_marks[k] <= lengths[i])
        row.marks[k] = {std::exchange(row.planned_marks[k], 0)};
    }
    if (is_recurrent) {
      moving[i].add(row.length, data_of(row.recurrent));
      for (const auto& [end, block] : paths[i]) {
        moving[i].add(end, block->data());
        for (mark& each : row.marks) each.recurrent = each.length == end ? block : each.recurrent;
      }
      if (!paths[i].empty() && paths[i].back().recurrent != row.recurrent)
        being_read_.push_back(std::exchange(row.recurrent, paths[i].back().recurrent));
    }
    row.length = std::max(row.length, lengths[i]);
  }
  upload_table(moving);
}

GRADUS_DEFINITION void cache_rows::truncate(std::span<const index_t> lengths) {
  require_one_per_row("kv_cache: truncate", lengths.size(), size());
  being_read_.clear();
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    row_blocks& row = rows_[i];
    const index_t wanted = std::clamp<index_t>(lengths[i], 0, row.length);
    if (wanted == row.length) continue;
    mark best{places().recurrent_bytes() == 0 && can_go_on_from(row, wanted) ? wanted : 0};
    for (const mark& each : row.marks) best = best.length < each.length && each.length <= wanted ? each : best;
    if (best.length <= places().reread_length && places().reread_length < row.length) best = {};
    row.recurrent = std::move(best.recurrent);
    cut(row, best.length);
  }
  upload_table();
}

GRADUS_DEFINITION void cache_rows::reorder(std::span<const index_t> parents) {
  being_read_.clear();
  reorder_rows("kv_cache", rows_, parents);
  upload_table();
}

GRADUS_DEFINITION void cache_rows::plan_marks(index_t row, index_t prompt, index_t end, index_t positions) {
  constexpr index_t prompt_tail = 8;
  row_blocks& marked = rows_[row];
  const index_t certain = end - positions;
  // Backends lend whole blocks. A row that had to go far back is marked like a prompt, so that it need not do so again.
  const bool is_prompt = marked.length < prompt || certain - marked.length > 2 * block_length;
  const index_t before_tail = (certain + 1 - prompt_tail) / block_length * block_length;
  marked.planned_marks = {is_prompt ? std::max(marked.length, before_tail) : 0,
                          positions > 1 ? certain : end / block_length * block_length};
  for (std::size_t k = 0; k < marked.marks.size(); ++k) {
    if (marked.planned_marks[k] == marked.length) marked.marks[k] = {marked.length, marked.recurrent};
  }
}

GRADUS_DEFINITION cache_rows cache_rows::joined(std::span<cache_rows* const> parts, fixed_table* place) {
  cache_rows all;
  all.fixed_ = place;
  all.device_ = parts.front()->device_;
  all.places_ = parts.front()->places_;
  all.options_ = parts.front()->options_;
  for (cache_rows* part : parts) {
    if (part->options_.format != all.options_.format || part->places() != all.places())
      fail(failure_code::invalid_argument, "kv_cache: caches of different formats cannot be read together");
    part->being_read_.clear();
    std::move(part->rows_.begin(), part->rows_.end(), std::back_inserter(all.rows_));
  }
  all.upload_table();
  return all;
}

GRADUS_DEFINITION void cache_rows::hand_back(std::span<cache_rows* const> parts) {
  for (auto next = rows_.begin(); cache_rows * part : parts) {
    for (row_blocks& each : part->rows_) each = std::move(*next++);
  }
  lockstep::for_each(device_, std::ssize(parts), [&](index_t i) { parts[i]->upload_table(); });
}

GRADUS_DEFINITION void cache_rows::own_recurrent_state() {
  being_read_.clear();
  for (row_blocks& row : rows_) {
    row.planned_marks = {};
    if (row.recurrent.use_count() <= 1) continue;
    shared_block own = new_block(places().recurrent_bytes());
    copy_within(device_, own->data(), row.recurrent->data(), places().recurrent_bytes());
    row.recurrent = std::move(own);
  }
  upload_table();
}

GRADUS_DEFINITION void cache_rows::release(std::span<const index_t> lengths) {
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    // A row that stood still at the model's last position has read that token again and again.
    const bool is_spoilt = lengths[i] > rows_[i].length && places().recurrent_bytes() > 0;
    cut(rows_[i], is_spoilt ? 0 : std::min(lengths[i], rows_[i].length));
  }
}

GRADUS_DEFINITION index_t cache_rows::block_bytes(index_t group) const {
  return places().groups[group].elements * element_bytes(options_.format);
}

GRADUS_DEFINITION block_table cache_rows::table(index_t group) const noexcept {
  return {device_table_.data<std::byte*>() + group * size() * blocks_per_row_, blocks_per_row_};
}

GRADUS_DEFINITION const recurrent_row* cache_rows::recurrent_on_device() const noexcept {
  return reinterpret_cast<const recurrent_row*>(table(groups()).blocks);
}

GRADUS_DEFINITION const std::int32_t* cache_rows::lengths_on_device() const noexcept {
  return reinterpret_cast<const std::int32_t*>(recurrent_on_device() + (places().recurrent_bytes() > 0 ? size() : 0));
}

GRADUS_DEFINITION recurrent_view cache_rows::recurrent(index_t index, index_t floats, token_places tokens) const {
  const std::vector<index_t>& ends = places().recurrent_ends;
  const index_t end = ends[checked_row("kv_cache: recurrent slot", index, std::ssize(ends))];
  const index_t begin = index > 0 ? ends[index - 1] : 0;
  if (round_up(floats, panel_width) != end - begin)
    fail(failure_code::shape_mismatch, "kv_cache: recurrent slot ", index, " was not made for ", floats, " floats");
  return {tokens, recurrent_on_device(), begin};
}

GRADUS_DEFINITION cache_rows::shared_block cache_rows::new_block(index_t bytes) const {
  return std::make_shared<cache_block>(device_, bytes, options_);
}

GRADUS_DEFINITION bool cache_rows::can_go_on_from(const row_blocks& row, index_t length) const {
  for (index_t group = 0; group < groups(); ++group) {
    const index_t window = places().groups[group].window;
    for (index_t block = first_seen_block(window, length); window > 0 && block < blocks_for(length); ++block) {
      if (!row.blocks[block * groups() + group]) return false;
    }
  }
  return true;
}

GRADUS_DEFINITION cache_rows::recurrent_path cache_rows::path_to(row_blocks& row, index_t length) const {
  const auto [nearer, further] = std::minmax(row.planned_marks[0], row.planned_marks[1]);
  for (std::size_t k = 0; k < row.marks.size(); ++k) {
    if (row.length < row.planned_marks[k] && row.planned_marks[k] <= length) row.marks[k] = {};
  }
  recurrent_path path;
  for (const index_t end : {nearer, further, length}) {
    if (end <= (path.empty() ? row.length : path.back().length) || end > length) continue;
    const bool in_place = path.empty() && row.recurrent.use_count() == 1;
    std::atomic_thread_fence(std::memory_order_acquire);  // Another worker may have just let go of it.
    path.push_back({end, in_place ? row.recurrent : new_block(places().recurrent_bytes())});
  }
  return path;
}

GRADUS_DEFINITION void cache_rows::free_passed_blocks(row_blocks& row) const {
  for (index_t group = 0; group < groups(); ++group) {
    const index_t window = places().groups[group].window;
    for (index_t block = 0; block < first_seen_block(window, row.length); ++block) {
      const auto needs = [&](const mark& each) {
        return first_seen_block(window, each.length) <= block && block < blocks_for(each.length);
      };
      if (std::none_of(row.marks.begin(), row.marks.end(), needs)) row.blocks[block * groups() + group].reset();
    }
  }
}

GRADUS_DEFINITION void cache_rows::make_room(row_blocks& row, index_t length) const {
  row.blocks.resize(static_cast<std::size_t>(blocks_for(row.length) * groups()));
  for (index_t group = 0; row.length % block_length != 0 && group < groups(); ++group) {
    shared_block& last = row.blocks.end()[group - groups()];
    if (last.use_count() == 1) continue;
    shared_block own = new_block(block_bytes(group));
    copy_within(device_, own->data(), last->data(), block_bytes(group));
    last = std::move(own);
  }
  while (std::ssize(row.blocks) < blocks_for(length) * groups())
    row.blocks.push_back(new_block(block_bytes(std::ssize(row.blocks) % groups())));
}

GRADUS_DEFINITION void cache_rows::cut(row_blocks& row, index_t length) const {
  row.length = length;
  row.blocks.resize(static_cast<std::size_t>(blocks_for(length) * groups()));
  row.planned_marks = {};
  for (mark& each : row.marks) {
    if (each.length > length) each = {};
  }
}

GRADUS_DEFINITION void cache_rows::upload_table(std::span<const recurrent_row> moving) {
  blocks_per_row_ = fixed_ != nullptr ? fixed_->blocks_per_row : 0;
  for (const row_blocks& row : rows_) blocks_per_row_ = std::max(blocks_per_row_, blocks_for(row.length));
  const index_t recurrent_rows = places().recurrent_bytes() > 0 ? size() : 0;
  const index_t bytes = size() * (groups() * blocks_per_row_ + 1) * index_t{sizeof(std::byte*)} +
                        recurrent_rows * index_t{sizeof(recurrent_row)};
  storage on_host(cpu::id, bytes);
  auto* blocks = on_host.data<std::byte*>();
  for (index_t group = 0, stride = groups(); group < stride; ++group) {
    for (const row_blocks& row : rows_) {
      for (index_t i = 0; i < blocks_for(row.length); ++i) blocks[i] = data_of(row.blocks[i * stride + group]);
      blocks += blocks_per_row_;
    }
  }
  auto* recurrent = reinterpret_cast<recurrent_row*>(blocks);
  for (index_t i = 0; i < recurrent_rows; ++i) {
    recurrent[i] = moving.empty() ? recurrent_row{} : moving[i];
    if (moving.empty()) recurrent[i].add(rows_[i].length, data_of(rows_[i].recurrent));
  }
  auto* lengths = reinterpret_cast<std::int32_t*>(recurrent + recurrent_rows);
  for (const row_blocks& row : rows_) *lengths++ = static_cast<std::int32_t>(row.length);
  const std::span<const std::byte> content(on_host.data(), static_cast<std::size_t>(bytes));
  if (fixed_ == nullptr) {
    device_table_ = device_ == cpu::id ? std::move(on_host) : uploaded(device_, content);
    return;
  }
  if (fixed_->memory.data() == nullptr) fixed_->memory = storage(device_, bytes);
  device_table_ = fixed_->memory;
  upload(device_, device_table_.data(), content.data(), bytes);
}

}  // namespace gradus::detail
