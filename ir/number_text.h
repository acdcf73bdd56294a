#pragma once

#include <string>

#include "ir/number.h"

namespace shardproof {

// Always with a decimal point, so that it reads back as a Number.
std::string number_text(const Number& number);

}  // namespace shardproof
