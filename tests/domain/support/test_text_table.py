from lcspark.domain.support.text_table import aligned


def test_columns_line_up_and_users_text_stays_text():
    rows = [["well", "m3", "note"], ["井[red]", "12.5", ":smile:"], ["", "1"], ["", "", ""], ["x" * 300, "", ""]]
    lines = aligned(rows, to_the_right=[1]).split("\n")
    assert lines == [
        "well" + " " * 296 + "    m3  note",
        "井[red]" + " " * 293 + "  12.5  :smile:",
        " " * 300 + "     1",
        "",
        "x" * 300,
    ]
