/* toml++ behind a C interface: Debian 12 has no TOML parser in C. */
#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include <toml++/toml.h>

extern "C" {
#include "manifest/toml.h"
}

namespace
{

constexpr int deepest_nesting = 32;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/* toml++ counts lines and characters; this finds the bytes. */
class source_text
{
  public:
    explicit source_text(std::string_view whole) : text(whole)
    {
        if (text.substr(0, byte_order_mark.size()) == byte_order_mark)
            text.remove_prefix(byte_order_mark.size());
        for (size_t at = 0; at < text.size(); at++) {
            bool continues_character = (text[at] & 0xC0) == 0x80;
            if (!continues_character)
                characters.push_back(at);
            if (text[at] == '\n')
                lines.push_back(characters.size());
        }
    }

    const char *word_at(toml::source_position position) const
    {
        size_t character = lines.at(position.line - 1) + position.column - 1;
        std::string_view rest = text.substr(characters.at(character));
        return static_cast<char *>(
            keep_copy(rest.data(), std::min(rest.size(), rest.find_first_of(" \t\r\n,]}#"))));
    }

  private:
    std::string_view text;
    std::vector<size_t> characters;  /* the offset of each */
    std::vector<size_t> lines = {0}; /* the first character of each */
};

const char *string_keep(std::string_view text, const toml::node &node)
{
    if (text.find('\0') != std::string_view::npos)
        throw toml::parse_error("text cannot hold a NUL character", node.source());
    return static_cast<char *>(keep_copy(text.data(), text.size()));
}

toml_value value_convert(const toml::node &node, const source_text &source, int depth);

void children_convert(const toml::node &node, const source_text &source, int depth,
                      toml_value &parent)
{
    std::vector<toml_value> children;
    if (const toml::array *array = node.as_array()) {
        for (const toml::node &item : *array)
            children.push_back(value_convert(item, source, depth + 1));
    } else {
        for (const auto &[key, member] : *node.as_table()) {
            children.push_back(value_convert(member, source, depth + 1));
            children.back().key = string_keep(key.str(), member);
        }
    }
    std::stable_sort(children.begin(), children.end(),
                     [](const toml_value &a, const toml_value &b) { return a.line < b.line; });
    parent.children.items = keep_array(toml_value, children.size());
    parent.children.count = parent.children.capacity = children.size();
    std::copy(children.begin(), children.end(), parent.children.items);
}

toml_value value_convert(const toml::node &node, const source_text &source, int depth)
{
    if (depth > deepest_nesting)
        throw toml::parse_error("tables and lists are nested too deeply", node.source());
    toml_value value = {};
    value.line = static_cast<int>(node.source().begin.line);
    if (node.is_table() || node.is_array()) {
        value.kind = node.is_table() ? TOML_KIND_TABLE : TOML_KIND_ARRAY;
        children_convert(node, source, depth, value);
    } else if (const auto *string = node.as_string()) {
        value.kind = TOML_KIND_STRING;
        value.text = string_keep(string->get(), node);
    } else {
        value.kind = node.is_number()    ? TOML_KIND_NUMBER
                     : node.is_boolean() ? TOML_KIND_BOOLEAN
                                         : TOML_KIND_DATE;
        value.text = source.word_at(node.source().begin);
    }
    return value;
}

} // namespace

const toml_value *toml_parse(const char *bytes, size_t size, const char *name, error *err)
{
    std::string_view text(bytes, size);
    try {
        toml_value root = value_convert(toml::parse(text), source_text(text), 0);
        return static_cast<toml_value *>(keep_copy(&root, sizeof root));
    } catch (const toml::parse_error &problem) {
        const toml::source_position &where = problem.source().begin;
        fail(err, "%s:%u:%u: %s", name, where.line, where.column, problem.what());
        return nullptr;
    }
}

const toml_value *toml_get(const toml_value *table, const char *key)
{
    for (size_t i = 0; table && i < table->children.count; i++)
        if (text_equal(table->children.items[i].key, key))
            return &table->children.items[i];
    return nullptr;
}
