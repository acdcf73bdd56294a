#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "verify/report/parity_result.h"
#include "verify/report/views.h"

namespace shardproof::report {
namespace {

void set(pugi::xml_node node, const char* name, const std::string& value) {
  node.append_attribute(name) = valid_utf8(value).c_str();
}

pugi::xml_node add_case(pugi::xml_node suite, const std::string& path, const std::string& name,
                        Location location) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "name", name);
  set(test, "classname", path);
  set(test, "file", path);
  test.append_attribute("line") = location.line;
  return test;
}

void add_problem(pugi::xml_node test, const char* element, const std::string& message,
                 const std::string& body) {
  const pugi::xml_node problem = test.append_child(element);
  set(problem, "message", message);
  problem.text() = valid_utf8(body).c_str();
}

template <class Result>
void add_claim(pugi::xml_node suite, const std::string& path, const Result& claim,
               bool allow_unknown) {
  pugi::xml_node test = add_case(suite, path, claim.title(), claim.blamed());
  set(test, "time", fmt::format("{:.3f}", claim.seconds));
  const std::string text = to_text(path, claim);
  if (claim.standing() == Standing::kHolds) {
    test.append_child("system-out").text() = valid_utf8(text).c_str();
  } else if (claim.standing() == Standing::kFails) {
    add_problem(test, "failure", headline(path, claim), text);
  } else {
    add_problem(test, allow_unknown ? "skipped" : "error", headline(path, claim), text);
  }
}

void add_counts(pugi::xml_node node) {
  node.append_attribute("tests") = node.select_nodes(".//testcase").size();
  node.append_attribute("failures") = node.select_nodes(".//failure").size();
  node.append_attribute("errors") = node.select_nodes(".//error").size();
  node.append_attribute("skipped") = node.select_nodes(".//skipped").size();
}

template <class Result>
std::string document_of(const std::string& name, const std::vector<FileOf<Result>>& files,
                        bool allow_unknown) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("testsuites");
  set(root, "name", name);
  for (const FileOf<Result>& file : files) {
    const pugi::xml_node suite = root.append_child("testsuite");
    set(suite, "name", file.path);
    for (const Result& claim : file.claims) add_claim(suite, file.path, claim, allow_unknown);
    for (const auto& [diagnostic, rendered] : file.errors) {
      const std::string title = fmt::format("input at line {}", diagnostic.location.line);
      add_problem(add_case(suite, file.path, title, diagnostic.location), "error",
                  diagnostic.message, rendered);
    }
    add_counts(suite);
  }
  add_counts(root);
  std::ostringstream text;
  document.save(text, "  ", pugi::format_default | pugi::format_skip_control_chars);
  return text.str();
}

}  // namespace

std::string to_junit(const std::vector<FileResult>& files, bool allow_unknown) {
  return document_of("shardproof verify", files, allow_unknown);
}

std::string to_junit(const std::vector<ParityFile>& files, bool allow_unknown) {
  return document_of("shardproof parity", files, allow_unknown);
}

}  // namespace shardproof::report
