from fastnn._utils.text import printable


def test_control_characters_are_spelled_out_and_other_text_is_kept():
    assert printable("\x1b[31mred\n\u202e") == r"\x1b[31mred\n\u202e"
    assert printable("rosé\xa0后 👨\u200d🔧") == "rosé\xa0后 👨\u200d🔧"
