#include "core/model/recording.h"

#include <algorithm>

namespace hw {

EventId Events::add(const Event& event) {
    address.add(event.address);
    size.add(event.size);
    time.add(event.time);
    stack.add(event.stack);
    stream.add(event.stream);
    return action.add(event.action);
}

Event Events::at(EventId id) const { return {action[id], address[id], size[id], time[id], stack[id], stream[id]}; }

EventId Events::firstFrom(Time moment) const {
    const auto found = std::lower_bound(time.values.begin() + 1, time.values.end(), moment);
    return idAt<EventId>(static_cast<std::size_t>(found - time.values.begin()));
}

} // namespace hw
