#include "verify/report/parity_result.h"
std::string shardproof::report::to_html(const std::vector<ParityFile>&) { return {}; }
