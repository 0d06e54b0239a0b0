#pragma once

#include <csv.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

struct csv_dialect {
  char delimiter = ',';
  bool pads_cells = false;  ///< Whether blanks around a cell are layout. If not, they are part of it.
};

/// libcsv, for one row.
class csv_row_parser {
 public:
  using row = std::vector<std::string>;

  explicit csv_row_parser(csv_dialect dialect) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, static_cast<unsigned char>(dialect.delimiter));
    csv_set_blk_size(&parser_, std::size_t{1} << 16U);
    if (!dialect.pads_cells) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  }
  csv_row_parser(const csv_row_parser&) = delete;
  csv_row_parser& operator=(const csv_row_parser&) = delete;
  ~csv_row_parser() { csv_free(&parser_); }

  /// False if a quoted cell goes on after its closing quote. Read leniently, such a cell would swallow the next rows.
  [[nodiscard]] bool read(std::string_view text) {
    for (text.remove_prefix(parse(text)); !text.empty(); text.remove_prefix(parse(text))) {
      if (csv_error(&parser_) != CSV_EPARSE) throw std::runtime_error(csv_strerror(csv_error(&parser_)));
      if (parser_.quoted != 0) return false;
      // A quote inside a cell that does not begin with one, as in `a 5" nail`, can only be itself.
      csv_set_opts(&parser_, 0);
      text.remove_prefix(parse(text.substr(0, 1)));
      csv_set_opts(&parser_, CSV_STRICT);
    }
    return true;
  }

  [[nodiscard]] bool has_ended() const noexcept { return has_ended_; }
  [[nodiscard]] const row& cells() const noexcept { return cells_; }

 private:
  std::size_t parse(std::string_view text) {
    const auto on_cell = [](void* bytes, std::size_t size, void* self) {
      static_cast<csv_row_parser*>(self)->cells_.emplace_back(std::string_view(static_cast<const char*>(bytes), size));
    };
    const auto on_end = [](int /*terminator*/, void* self) { static_cast<csv_row_parser*>(self)->has_ended_ = true; };
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_end, this);
  }

  csv_parser parser_{};
  row cells_;
  bool has_ended_ = false;
};

}  // namespace cli
