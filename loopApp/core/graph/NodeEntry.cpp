#include "NodeEntry.h"

#include <rtloop/options/Names.h>

#include "Conditions.h"

namespace rtloop {

bool isOptionOfEveryNode(const std::string& option) {
    return sameName(option, "publish") || sameName(option, "nowarn");
}

NodeEntry::NodeEntry(NodeType nodeType, const std::string& nodeName, const Options& given, const LoopOptions& loop)
    : type(std::move(nodeType)), options(given), declaration(loop, nodeName, given), node(type.create()),
      fixedSlopes(dynamic_cast<FixedSlopes*>(node.get())), quickController(dynamic_cast<QuickController*>(node.get())) {
    node->name_ = nodeName;
    node->declare(declaration);
    publish = declaration
                  .option("publish", Spec::choice({"none", "vector", "all"}, 2),
                          "Which records to load: none at all, no elements of vectors, or all")
                  .choice<Publish>();
    const Value nowarn = declaration.option("nowarn", Spec::text(), "Warnings of `rtloop check` that do not apply");
    for (const std::string& word : nowarn.given ? split(nowarn.text, ',') : std::vector<std::string>())
        meant |=
            1U << withContext("nowarn=" + word, [&] { return Spec::choice(concernNames()).parse(word).integer(); });
    pvSettings.take(declaration.options);
    declaration.finish();
    if (const auto* const block = dynamic_cast<const Scheduled*>(node.get()); block && block->hasMovingGains())
        fixedSlopes = nullptr;
    if (declaration.isTrigger() && !declaration.canTrigger)
        throw Error("it is the loop's trigger, and a " + type.name + " cannot clock a loop");
}

} // namespace rtloop
