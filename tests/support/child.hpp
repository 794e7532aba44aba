// Cases that need a process to themselves.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace gamhal::test {

/// Runs this program's CHILD_TEST of this name, with further variables NAME=VALUE. Gives whether it passed and then
/// exited cleanly.
bool child_passes(const std::string& name, std::vector<std::string> variables = {});

}  // namespace gamhal::test

#define CHILD_TEST(name) TEST_CASE("child: " name* doctest::skip())
