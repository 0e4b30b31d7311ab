// Reads the statements of a PTX text into instructions.
#include <algorithm>
#include <cstring>
#include <set>

#include "program.h"

namespace vgpu::ptx {
namespace {

using std::string;
using Tokens = std::vector<string>;
constexpr size_t variable_bytes = 1 << 20;

[[noreturn]] void refuse(const string& why) { throw std::runtime_error(why); }

Tokens tokens_of(const string& text) {
  Tokens tokens;
  for (size_t at = 0, end; at < text.size(); at = end) {
    const auto starts = [&](const char* word) { return !text.compare(at, std::strlen(word), word); };
    const bool is_line_directive = starts(".loc\t") || starts(".loc ") || starts(".file") || starts(".version") ||
                                   starts(".target") || starts(".address_size");
    if (starts("//") || is_line_directive) end = text.find('\n', at);
    else if (starts("/*")) end = std::min(text.find("*/", at), text.size()) + 2;
    else if (std::isspace(text[at])) end = at + 1;
    else end = std::max(text.find_first_of(" \t\r\n,;:()[]{}<>+-=@!|/", at), at + 1), tokens.push_back(text.substr(at, end - at));
  }
  return tokens;
}

bool type_of(const string& word, Type& type) {
  if (word == "pred") return type = {'p', 8}, true;
  if (word.size() < 2 || !std::strchr("busf", word[0]) || word.find_first_not_of("0123456789", 1) != word.npos) return false;
  return type = {word[0], unsigned(std::stoi(word.substr(1)))}, true;
}

Bits number_of(const string& word, Type type) {
  if (word.size() > 2 && word[0] == '0' && std::strchr("fFdD", word[1])) return std::stoull(word.substr(2), nullptr, 16);
  return type.kind == 'f' && word.find('.') != word.npos ? encode(type, std::stod(word)) : std::stoull(word, nullptr, 0);
}

class Parser {
 public:
  explicit Parser(const string& text) : tokens(tokens_of(text)) {}

  std::map<string, Program> module() {
    std::map<string, Program> programs;
    outer.variables = std::make_shared<std::vector<char>>(variable_bytes);
    while (at < tokens.size()) {
      if (take(".visible") || take(".weak") || take(";")) continue;
      if (take(".entry")) {
        const string name = next();
        programs[name] = entry();
      } else if (peek() == ".func" || (peek() == ".extern" && tokens.at(at + 1) == ".func")) {
        skip_function();
      } else {
        declare(outer, outer_names);
      }
    }
    return programs;
  }

 private:
  using Names = std::map<string, Operand>;
  Tokens tokens;
  size_t at = 0, variables_used = 0;
  Program outer;
  Names outer_names;
  std::set<string> dynamic_names;

  const string& peek() { return at < tokens.size() ? tokens[at] : (refuse("the text ends too early"), tokens[0]); }
  const string& next() { return peek(), tokens[at++]; }
  bool take(const char* token) { return peek() == token && ++at; }

  void skip_function() {
    while (peek() != "{" && peek() != ";") ++at;
    for (int depth = next() == "{"; depth;) depth += peek() == "{", depth -= next() == "}";
  }

  // A register, a parameter or a variable, up to the token that ends it.
  void declare(Program& program, Names& names) {
    const bool is_extern = take(".extern");
    const string space = next();
    if (!std::set<string>{".reg", ".param", ".shared", ".local", ".global", ".const"}.count(space)) refuse("syntax error at '" + space + "'");
    Type type;
    size_t alignment = 1, count = 1;
    bool is_pointer = false;
    for (string word; peek()[0] == '.';) {
      if ((word = next()) == ".align") alignment = std::max<size_t>(std::stoul(next()) * !is_pointer, alignment);
      is_pointer |= word == ".ptr";
      type_of(word.substr(1), type);
    }
    string name = next();
    if (space == ".reg") {
      for (;; name = next()) {
        const bool is_numbered = take("<");
        const unsigned total = is_numbered ? std::stoul(next()) : 1;
        for (unsigned i = 0; i < total; ++i) names[is_numbered ? name + std::to_string(i) : name] = {program.registers++};
        if (is_numbered) take(">");
        if (!take(",")) return;
      }
    }
    while (take("[")) count *= peek() == "]" ? 0 : std::stoul(next()), take("]");
    alignment = std::max<size_t>(alignment, type.bits / 8);
    const auto place = [&](auto& used) { return used = (used + alignment - 1) / alignment * alignment + count * type.bits / 8, used - count * type.bits / 8; };
    if (space == ".param") program.parameter_sizes.push_back(count * type.bits / 8);
    if (is_extern) dynamic_names.insert(name);
    else if (space == ".param") program.parameter_offsets.push_back(names[name].constant = place(program.parameter_bytes));
    else if (space == ".shared") names[name] = {0, place(program.shared_bytes)};
    else if (space == ".local") names[name] = {0, place(program.local_bytes)};
    else {
      char* value = program.variables->data() + place(variables_used);
      if (variables_used > variable_bytes) refuse("the virtual GPU has no room for " + name);
      names[name] = {0, reinterpret_cast<Bits>(value)};
      if (!take("=")) return;
      for (take("{"); count-- && peek() != "}"; take(","), value += type.bits / 8) {
        const Bits bits = take("-") ? -number_of(next(), type) : number_of(next(), type);
        std::memcpy(value, &bits, type.bits / 8);
      }
      take("}");
    }
  }

  Program entry() {
    Program program = outer;
    Names names = outer_names;
    unsigned special = first_special;
    for (const char* name : {"%tid.", "%ntid.", "%ctaid.", "%nctaid."}) for (const char* axis : {"x", "y", "z"}) names[string(name) + axis] = {special++};
    names["%laneid"] = {special}, names["WARP_SZ"] = {0, 32};
    if (take("(")) while (!take(")")) declare(program, names), take(",");
    while (!take("{")) ++at;
    // The instruction, the operand and the name of each use of what may be defined only later.
    std::vector<std::tuple<size_t, size_t, string>> later;
    for (int depth = 1; depth;) {
      if (peek() == "{" || peek() == "}") depth += next() == "{" ? 1 : -1;
      else if (take(".pragma")) while (next() != ";") {}
      else if (peek()[0] == '.') declare(program, names), take(";");
      else if (tokens.at(at + 1) == ":") names[next()] = {0, program.code.size()}, next();
      else program.code.push_back(instruction(names, [&](size_t operand, const string& name) { later.emplace_back(program.code.size(), operand, name); }));
    }
    if (!dynamic_names.empty()) program.shared_bytes = (program.shared_bytes + 15) / 16 * 16;
    for (const string& name : dynamic_names) names[name] = {0, program.shared_bytes};
    for (const auto& [instruction, operand, name] : later) {
      if (!names.count(name)) refuse("the virtual GPU doesn't know '" + name + "'");
      program.code[instruction].operands[operand].constant += names[name].constant;
    }
    return program;
  }

  template <class Later> Instruction instruction(Names& names, Later later) {
    Instruction made;
    if (take("@")) {
      const bool negated = take("!");
      made.guard = {names.at(next()).reg, 0, negated};
    }
    made.words = "." + next() + ".";
    std::vector<Type> types;
    for (size_t from = 1, to; (to = made.words.find('.', from)) != string::npos; from = to + 1) {
      if (Type type; type_of(made.words.substr(from, to - from), type)) types.push_back(type);
    }
    if (!types.empty()) made.type = types.front(), made.source_type = types.back();
    made.space = made.has("shared") ? Space::shared : made.has("local") ? Space::local : made.has("param") ? Space::param : Space::generic;
    size_t list_at = -1;
    while (!take(";")) {
      if (peek() == "{") list_at = made.operands.size();
      if (std::strchr("{}[],|", peek()[0]) && ++at) continue;
      Operand operand;
      const bool negated = take("!"), minus = take("-");
      const string& word = next();
      if (std::isdigit(word[0])) operand.constant = number_of(word, made.source_type) * (minus ? -1 : 1);
      else if (names.count(word)) operand = names[word];
      else later(made.operands.size(), word);
      if (take("+")) operand.constant += take("-") ? -number_of(next(), {}) : number_of(next(), {});
      operand.negated = negated;
      made.operands.push_back(operand);
    }
    classify(made, list_at);
    return made;
  }

  static void classify(Instruction& made, size_t list_at) {
    static const std::map<string, Action> actions = {
        {"ld", Action::load}, {"ldu", Action::load}, {"st", Action::store}, {"atom", Action::atomic}, {"red", Action::atomic},
        {"bra", Action::branch}, {"bar", Action::barrier}, {"barrier", Action::barrier}, {"shfl", Action::shuffle},
        {"vote", Action::vote}, {"cvta", Action::to_generic}, {"membar", Action::nothing}, {"fence", Action::nothing},
        {"ret", Action::exit}, {"exit", Action::exit}, {"trap", Action::trap}};
    const string opcode = made.words.substr(1, made.words.find('.', 1) - 1);
    if (actions.count(opcode)) made.action = actions.at(opcode);
    if (made.action == Action::to_generic && made.has("to")) made.action = Action::from_generic;
    if (opcode == "mov" && list_at <= 1) made.action = list_at ? Action::pack : Action::unpack;
    if (made.action == Action::compute) made.arithmetic = arithmetic_of(opcode);
    for (const char* operation : {"add", "min", "max", "and", "or", "xor", "exch", "cas", "inc"}) {
      if (made.action == Action::atomic && made.has(operation)) made.arithmetic = arithmetic_of(operation);
    }
    const bool lacks_arithmetic = !made.arithmetic && (made.action == Action::compute || made.action == Action::atomic);
    if (lacks_arithmetic || made.has("cc") || made.has("f16x2") || (made.action == Action::barrier && !made.has("sync"))) {
      refuse("the virtual GPU can't run " + made.words.substr(1, made.words.size() - 2));
    }
  }
};

}  // namespace

bool Instruction::has(const char* word) const {
  const size_t length = std::strlen(word);
  for (size_t at = 0; (at = words.find(word, at + 1)) != words.npos;) {
    if (words[at - 1] == '.' && words[at + length] == '.') return true;
  }
  return false;
}

std::map<string, Program> parse(const string& text) try {
  return Parser(text).module();
} catch (const std::logic_error&) {
  refuse("syntax error");
}

}  // namespace vgpu::ptx
