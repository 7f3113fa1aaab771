// An endpoint's table of the endpoints that it can send requests to.
#include <algorithm>
#include <cinttypes>

#include "core/api/am2/front.h"

using namespace nabe;
using namespace nabe::am2;

namespace {

Translation* entry(ep_t ep, int64_t index, const char* call) {
  if (!given(call, ep)) return nullptr;
  if (index >= 0 && index < std::ssize(ep->translations)) return &ep->translations[index];
  refuse(AM_ERR_BAD_ARG, call,
         "translation %" PRId64 " is outside the table of %zu; see AM_SetNumTranslations", index,
         ep->translations.size());
  return nullptr;
}

int map(ep_t ep, Translation& translation, en_t name, tag_t tag, const char* call) {
  if (name._rank >= context().directory.size() || name._endpoint == 0 ||
      name._endpoint > UINT16_MAX) {
    return refuse(AM_ERR_BAD_ARG, call, "the name is not from AM_AllocateEndpoint in this job");
  }
  translation = {{tag, ep->id, static_cast<uint16_t>(name._endpoint)},
                 &context().directory.peer(name._rank)};
  return AM_OK;
}

}  // namespace

Translation* am2::mapped(ep_t ep, int64_t index, const char* call) {
  Translation* translation = entry(ep, index, call);
  if (!translation || translation->peer) return translation;
  refuse(AM_ERR_BAD_ARG, call, "translation %" PRId64 " is not in use; see AM_Map", index);
  return nullptr;
}

int AM_Map(ep_t ep, int index, en_t name, tag_t tag) {
  Translation* translation = entry(ep, index, __func__);
  if (!translation) return AM_ERR_BAD_ARG;
  if (translation->peer) return refuse(AM_ERR_IN_USE, __func__, "translation %d is in use", index);
  return map(ep, *translation, name, tag, __func__);
}

int AM_MapAny(ep_t ep, int* index, en_t name, tag_t tag) {
  if (!given(__func__, ep, index)) return AM_ERR_BAD_ARG;
  const auto free = std::ranges::find(ep->translations, nullptr, &Translation::peer);
  if (free == ep->translations.end()) {
    return refuse(AM_ERR_RESOURCE, __func__,
                  "all %zu translations are in use; see AM_SetNumTranslations",
                  ep->translations.size());
  }
  *index = free - ep->translations.begin();
  return map(ep, *free, name, tag, __func__);
}

int AM_UnMap(ep_t ep, int index) {
  Translation* translation = mapped(ep, index, __func__);
  if (!translation) return AM_ERR_BAD_ARG;
  *translation = {};
  return AM_OK;
}

// A question, so "no" is not reported.
int AM_GetTranslationInuse(ep_t ep, int index) {
  if (!ep || index < 0 || index >= std::ssize(ep->translations)) return AM_ERR_BAD_ARG;
  return ep->translations[index].peer ? AM_OK : AM_ERR_RESOURCE;
}

int AM_GetTranslationTag(ep_t ep, int index, tag_t* tag) {
  const Translation* translation = mapped(ep, index, __func__);
  if (!translation || !given(__func__, tag)) return AM_ERR_BAD_ARG;
  *tag = translation->route.tag;
  return AM_OK;
}

int AM_GetTranslationName(ep_t ep, int index, en_t* name) {
  const Translation* translation = mapped(ep, index, __func__);
  if (!translation || !given(__func__, name)) return AM_ERR_BAD_ARG;
  *name = translation->name();
  return AM_OK;
}

int AMUDP_SetTranslationTag(ep_t ep, int index, tag_t tag) {
  Translation* translation = mapped(ep, index, __func__);
  if (!translation) return AM_ERR_BAD_ARG;
  translation->route.tag = tag;
  return AM_OK;
}

int AM_MaxNumTranslations(int* count) {
  if (!given(__func__, count)) return AM_ERR_BAD_ARG;
  *count = AMUDP_MAX_NUMTRANSLATIONS;
  return AM_OK;
}

int AM_GetNumTranslations(ep_t ep, int* count) {
  if (!given(__func__, ep, count)) return AM_ERR_BAD_ARG;
  *count = static_cast<int>(ep->translations.size());
  return AM_OK;
}

int AM_SetNumTranslations(ep_t ep, int count) {
  if (!given(__func__, ep)) return AM_ERR_BAD_ARG;
  if (static_cast<unsigned>(count) > AMUDP_MAX_NUMTRANSLATIONS) {
    return refuse(AM_ERR_RESOURCE, __func__, "%d translations are outside the limit of %u", count,
                  AMUDP_MAX_NUMTRANSLATIONS);
  }
  // A request that waits for room still reads its translation while handlers run.
  if (in_handler()) {
    return refuse(AM_ERR_IN_USE, __func__, "a handler may not resize the table");
  }
  const size_t size = std::max(count, AMUDP_INIT_NUMTRANSLATIONS);
  for (size_t i = size; i < ep->translations.size(); ++i) {
    if (ep->translations[i].peer) {
      return refuse(AM_ERR_RESOURCE, __func__, "translation %zu is in use; unmap it first", i);
    }
  }
  ep->translations.resize(size);
  return AM_OK;
}

int AM_SetExpectedResources(ep_t ep, int /*endpoints*/, int /*requests*/) {
  return given(__func__, ep) ? AM_OK : AM_ERR_BAD_ARG;
}

int AMUDP_GetSourceId(void* handle, int* index) {
  if (!given(__func__, handle, index)) return AM_ERR_BAD_ARG;
  const auto& token = *static_cast<const Token*>(handle);
  const std::vector<Translation>& table = endpoint_of(token)->translations;
  const en_t source = source_of(token);
  // Most tables are in rank order.
  for (size_t tried = 0; tried < table.size(); ++tried) {
    const size_t i = (source._rank + tried) % table.size();
    if (!table[i].peer || !AMUDP_enEqual(table[i].name(), source)) continue;
    *index = static_cast<int>(i);
    return AM_OK;
  }
  return refuse(AM_ERR_RESOURCE, __func__, "the source is not in this endpoint's translations");
}
