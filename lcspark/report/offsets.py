"""The offset page: formations by their risk, and wells side by side."""

from pathlib import Path

from lcspark.domain.oilfield import UnitSystem
from lcspark.domain.rows import Row
from lcspark.report.depth_chart import HEIGHT, DepthChart
from lcspark.report.rendering import environment, page_key, write_page
from lcspark.report.wording import Units
from lcspark.workflows.context.placing import depth_of
from lcspark.workflows.offsets.job import Study

_M_PER_MILE = 1609.344


def write_offset_page(study: Study, file: Path, system: UnitSystem = "metric", in_report: bool = False) -> None:
    """An event links to its card if the report's page of its well is beside this one, and else to a row at the foot.

    `in_report` says that every well's page is on its way.
    """
    pages = {well.name: f"wells/{page_key(well.name)}.html" for well in study.wells}
    pages = {well: page for well, page in pages.items() if in_report or (file.parent / page).exists()}
    depth_unit, per_metre = Units(system).of("hole_depth")

    def link(event: Row) -> str:
        return f"{pages.get(event['well'], '')}#{event['event_id']}"

    def distance(metres: float) -> str:
        return f"{metres / 1000:,.1f} km" if system == "metric" else f"{metres / _M_PER_MILE:,.1f} miles"

    write_page(
        environment(system),
        "offsets.html",
        file,
        study=study,
        chart=DepthChart(study, per_metre),
        height=HEIGHT,
        depth_unit=depth_unit,
        per_metre=per_metre,
        depth_of=depth_of,
        distance=distance,
        link=link,
        page_of=pages.get,
        has_report=bool(pages),
        unlinked=[event for well in study.wells if well.name not in pages for event in well.events],
    )
