"""The default marker: a proposer offers options, and keyed draws choose among them."""
