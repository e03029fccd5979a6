"""Settings that decide what is read and how it is split."""

from pydantic import Field

from augsearch.settings.section import Names, Section


class DataSettings(Section):
    target: Names = ()
    """The label table's label columns. By default, every column that has no other role."""
    split_seed: int = Field(default=0, ge=0)
    """Seeds the splits that the data does not give itself."""
