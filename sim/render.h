#pragma once

#include <string>
#include <vector>

#include "ir/source.h"
#include "sim/replay.h"

namespace shardproof::sim {

// "file:line:column: kind: message", the source line, the notes with theirs, and the drawing.
std::string render(const SourceFile& source, const Finding& finding);

// The words that make `run FILE --name F --set ...` repeat the finding. Only a wrong value needs
// any.
std::vector<std::string> replay_flags(const Finding& finding);

}  // namespace shardproof::sim
