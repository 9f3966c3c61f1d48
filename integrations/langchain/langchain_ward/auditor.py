"""The auditor is the same for every framework. It finds this one's targets by entry point."""

from ward_plugins.audit import WardAuditor as WardAuditor
