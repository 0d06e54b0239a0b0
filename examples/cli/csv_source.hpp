#pragma once

#include <memory>

#include "records.hpp"

namespace cli {

/// The rows of a table as JSON objects of strings. The header shows the delimiter, unless it has only one column.
/// Throws if the program was built without libcsv.
std::unique_ptr<record_source> open_csv(line_reader& lines, const record_keys& keys, char usual_delimiter);

}  // namespace cli
