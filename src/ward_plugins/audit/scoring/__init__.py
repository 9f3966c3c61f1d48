"""From a plan and its replies to a p-value, for an audit and for its verification alike."""
