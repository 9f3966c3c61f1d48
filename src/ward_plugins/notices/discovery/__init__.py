"""Ask the sites in an index what they have opted out: notices, catalogues, TDMRep and RSL."""

from ward_plugins.notices.discovery.sites import Discovery, FoundOwner, discover, fetch_catalogue

__all__ = ["Discovery", "FoundOwner", "discover", "fetch_catalogue"]
