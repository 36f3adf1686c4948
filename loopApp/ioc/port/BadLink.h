#pragma once

#include <exception>

struct dbCommon;

namespace rtloop {

/// For a device support's init_record, which returns the result. Prints the record's name, its link and the cause.
/// The record then never processes, and stays INVALID with the status LINK.
long refuseLink(dbCommon& record, const std::exception& cause);

} // namespace rtloop
