// The Event API. Counts are spread over a domain's instances, and a pass counts two events a domain.
#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "common.h"

namespace cupti {
namespace {

struct Domain { uint32_t counted, existing; };
// Only half of the L2's slices have counters.
const std::map<uint32_t, Domain> domains = {{10, {4, 4}}, {20, {2, 4}}};
constexpr size_t events_per_group = 2;
constexpr uint64_t overflow = UINT64_MAX;

struct Event {
  const char* name;
  uint32_t domain;
  uint64_t (*total)(const Totals&);
};

// An event's id is its index.
const std::vector<Event> events = {
    {"inst_executed", 10, [](const Totals& all) { return all.instructions; }},
    {"elapsed_cycles_sm", 10, [](const Totals& all) { return all.cycles; }},
    {"inst_issued0", 10, [](const Totals& all) { return all.cycles; }},
    {"inst_issued1", 10, [](const Totals& all) { return all.instructions - all.instructions / 4 * 2; }},
    {"inst_issued2", 10, [](const Totals& all) { return all.instructions / 4; }},
    {"warps_launched", 10, [](const Totals& all) { return all.warps; }},
    {"virtual_large", 10, [](const Totals&) { return 4 * large_count; }},
    {"virtual_overflow", 10, [](const Totals&) { return overflow; }},
    {"l2_subp0_read_sector_misses", 20, [](const Totals& all) { return all.dram_bytes / 64; }},
    {"l2_subp1_read_sector_misses", 20, [](const Totals& all) { return all.dram_bytes / 64; }},
    {"l2_subp0_total_read_sector_queries", 20, [](const Totals& all) { return all.dram_bytes / 32; }},
};

struct Group {
  uint32_t domain;
  std::vector<uint32_t> ids;
  bool all_instances = false, enabled = false;
  Totals start{};

  uint32_t instances() const { return all_instances ? domains.at(domain).counted : 1; }
};

struct Set {
  uint32_t count;
  Group** groups;
};

struct Sets {
  uint32_t count;
  Set* sets;
};

const Set* enabled_set;
bool continuous;

template <class T> int give(const std::vector<T>& values, size_t* bytes, void* to) {
  REQUIRE(bytes && to, INVALID_PARAMETER);
  REQUIRE(*bytes >= values.size() * sizeof(T), PARAMETER_SIZE_NOT_SUFFICIENT);
  std::memcpy(to, values.data(), *bytes = values.size() * sizeof(T));
  return SUCCESS;
}

int give_number(uint32_t number, size_t* bytes, void* to) { return give(std::vector{number}, bytes, to); }

std::vector<uint32_t> ids_in(uint32_t domain) {
  std::vector<uint32_t> ids;
  for (uint32_t id = 0; id < events.size(); ++id) {
    if (events[id].domain == domain) ids.push_back(id);
  }
  return ids;
}

}  // namespace

API cuptiDeviceGetNumEventDomains(int device, uint32_t* count) {
  REQUIRE(device == 0, INVALID_DEVICE);
  return *count = domains.size(), SUCCESS;
}

API cuptiDeviceEnumEventDomains(int device, size_t* bytes, uint32_t* to) {
  REQUIRE(device == 0, INVALID_DEVICE);
  std::vector<uint32_t> ids;
  for (const auto& [id, domain] : domains) ids.push_back(id);
  return give(ids, bytes, to);
}

API cuptiDeviceGetEventDomainAttribute(int device, uint32_t domain, int attribute, size_t* bytes, void* to) {
  enum { INSTANCE_COUNT = 1, TOTAL_INSTANCE_COUNT = 3 };
  REQUIRE(device == 0, INVALID_DEVICE);
  REQUIRE(domains.count(domain), INVALID_EVENT_DOMAIN_ID);
  REQUIRE(attribute == INSTANCE_COUNT || attribute == TOTAL_INSTANCE_COUNT, INVALID_PARAMETER);
  return give_number(attribute == INSTANCE_COUNT ? domains.at(domain).counted : domains.at(domain).existing, bytes, to);
}

API cuptiEventDomainGetNumEvents(uint32_t domain, uint32_t* count) {
  REQUIRE(domains.count(domain), INVALID_EVENT_DOMAIN_ID);
  return *count = ids_in(domain).size(), SUCCESS;
}

API cuptiEventDomainEnumEvents(uint32_t domain, size_t* bytes, uint32_t* to) {
  REQUIRE(domains.count(domain), INVALID_EVENT_DOMAIN_ID);
  return give(ids_in(domain), bytes, to);
}

API cuptiEventGetAttribute(uint32_t id, int attribute, size_t* bytes, void* to) {
  enum { NAME = 0, LONG_DESCRIPTION = 2 };
  REQUIRE(id < events.size(), INVALID_EVENT_ID);
  REQUIRE(attribute == NAME || attribute == LONG_DESCRIPTION, INVALID_PARAMETER);
  const char* const text = attribute == NAME ? events[id].name : "an event of the virtual GPU";
  std::memcpy(to, text, *bytes = std::min(*bytes, std::strlen(text) + 1));
  return SUCCESS;
}

API cuptiSetEventCollectionMode(Handle context, int mode) {
  REQUIRE(is_current(context), INVALID_CONTEXT);
  REQUIRE(!enabled_set, INVALID_OPERATION);
  return continuous = mode == 0, SUCCESS;
}

API cuptiEventGroupSetsCreate(Handle context, size_t bytes, const uint32_t* ids, Sets** made) {
  REQUIRE(is_current(context), INVALID_CONTEXT);
  REQUIRE(bytes && bytes % sizeof *ids == 0, INVALID_PARAMETER);
  REQUIRE(permitted(), INSUFFICIENT_PRIVILEGES);
  std::map<uint32_t, std::vector<Group*>> passes_of_domain;
  for (const uint32_t id : std::vector(ids, ids + bytes / sizeof *ids)) {
    REQUIRE(id < events.size(), INVALID_EVENT_ID);
    auto& groups = passes_of_domain[events[id].domain];
    if (groups.empty() || groups.back()->ids.size() == events_per_group) groups.push_back(new Group{events[id].domain, {}});
    groups.back()->ids.push_back(id);
  }
  Sets* const sets = *made = new Sets{0, new Set[bytes / sizeof *ids]};
  for (const auto& [domain, groups] : passes_of_domain) {
    for (size_t pass = 0; pass < groups.size(); ++pass) {
      if (pass == sets->count) sets->sets[sets->count++] = {0, new Group*[domains.size()]};
      Set& set = sets->sets[pass];
      set.groups[set.count++] = groups[pass];
    }
  }
  return SUCCESS;
}

API cuptiEventGroupSetsDestroy(Sets* sets) {
  REQUIRE(!enabled_set, INVALID_OPERATION);
  std::for_each_n(sets->sets, sets->count, [](Set& set) {
    std::for_each_n(set.groups, set.count, [](Group* group) { delete group; });
    delete[] set.groups;
  });
  delete[] sets->sets;
  delete sets;
  return SUCCESS;
}

API cuptiEventGroupSetEnable(Set* set) {
  REQUIRE(!enabled_set, NOT_COMPATIBLE);
  enabled_set = set;
  std::for_each_n(set->groups, set->count, [](Group* group) { group->enabled = true, group->start = totals_now(); });
  return SUCCESS;
}

API cuptiEventGroupSetDisable(Set* set) {
  REQUIRE(enabled_set == set, INVALID_OPERATION);
  enabled_set = nullptr;
  std::for_each_n(set->groups, set->count, [](Group* group) { group->enabled = false; });
  return SUCCESS;
}

enum GroupAttribute { DOMAIN_ID = 0, PROFILE_ALL_DOMAIN_INSTANCES = 1, NUM_EVENTS = 3, EVENTS, INSTANCE_COUNT };

API cuptiEventGroupGetAttribute(const Group* group, int attribute, size_t* bytes, void* to) {
  switch (attribute) {
    case DOMAIN_ID: return give_number(group->domain, bytes, to);
    case NUM_EVENTS: return give_number(group->ids.size(), bytes, to);
    case EVENTS: return give(group->ids, bytes, to);
    case INSTANCE_COUNT: return give_number(group->instances(), bytes, to);
    default: return INVALID_PARAMETER;
  }
}

API cuptiEventGroupSetAttribute(Group* group, int attribute, size_t bytes, const uint32_t* value) {
  REQUIRE(attribute == PROFILE_ALL_DOMAIN_INSTANCES && bytes == sizeof *value, INVALID_PARAMETER);
  REQUIRE(!group->enabled, INVALID_OPERATION);
  return group->all_instances = *value, SUCCESS;
}

API cuptiEventGroupReadEvent(const Group* group, int flags, uint32_t id, size_t* bytes, uint64_t* to) {
  REQUIRE(!flags, INVALID_PARAMETER);
  REQUIRE(std::count(group->ids.begin(), group->ids.end(), id), INVALID_EVENT_ID);
  // The other mode would count a sample's last kernel only, which is never what we want.
  REQUIRE(group->enabled && continuous, INVALID_OPERATION);
  const uint64_t total = events[id].total(totals_since(group->start)), shares = domains.at(group->domain).existing;
  std::vector<uint64_t> values(group->instances(), total / shares);
  values.back() = total == overflow ? overflow : values.back() + total % shares;
  return give(values, bytes, to);
}

}  // namespace cupti
