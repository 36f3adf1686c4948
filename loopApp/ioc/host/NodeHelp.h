// The manual's reference entries, as Markdown, from what the node types declare.
#pragma once

#include <string>

namespace rtloop {

/// `topic` is a node type; "loop" for loopCreate's options; "ios" or "blocks" for all of that kind; or empty for
/// the list of types. Throws Error on any other.
std::string helpOn(const std::string& topic);

} // namespace rtloop
