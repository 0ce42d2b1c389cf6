from agency_kit.tables import month_number


def test_month_names_are_known_in_many_languages():
    names = ["Jan.", "FEV", "März", "abril", "MAI", "六月", "7月", "août", "Sept", "OUT", "ноябрь"]
    assert [month_number(name) for name in [*names, "12月份"]] == list(range(1, 13))


def test_other_words_are_no_months():
    assert [month_number(word) for word in ["Total", "3", "", "Market"]] == [None] * 4
