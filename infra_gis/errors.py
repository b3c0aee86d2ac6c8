"""The exceptions that infra_gis raises. Each message is one line: the file, the cause and the remedy."""


class InfraGisError(Exception):
    """The root of every error that a user can put right."""


class InputError(InfraGisError):
    """A file cannot be read, or does not hold what the job needs."""


class UsageError(InfraGisError):
    """An option is missing, malformed or at odds with another."""


class GeometryError(InputError):
    """Parameters or options describe a shape that cannot exist."""


class OutputError(InfraGisError):
    """Results cannot be written, or would replace earlier ones."""


class MissingExtraError(InfraGisError):
    """An optional dependency is not installed."""


class ClusterError(InfraGisError):
    """A Dask cluster cannot be reached, or cannot do the work."""
