import pytest

from agency._wording.translation import language_of, translated


@pytest.mark.parametrize(
    "english, chinese",
    [
        (
            'Task "read" failed: a.csv has a header but no rows. Give a file with data in it.',
            "任务“read”失败：a.csv 只有表头，没有数据行。请提供有数据的文件。",
        ),
        (
            'Task "mail" failed: ann chose to fail it: Too late',
            "任务“mail”失败：ann 将它判为失败：Too late",
        ),
        ('Task "a" failed: The moon is full. Which?', "任务“a”失败：The moon is full. 是哪一种？"),
        ('There is no table "The goal is empty. Which?".', "没有表“The goal is empty. Which?”。"),
        ("Choose from: done, month, dates.", "可选的有：done、month、dates。"),
        (
            'Every date in column "On", such as 1/2/24, can be read day-first or month-first.',
            "“On”列的每个日期（例如 1/2/24）都可以读作日在前或月在前。",
        ),
    ],
)
def test_agencys_sentences_are_translated_and_the_users_text_is_not(english, chinese):
    assert translated(english, "zh") == chinese
    assert translated(english, "en") == english


def test_a_huge_or_deeply_nested_message_loses_nothing():
    message = 'Task "a" failed: ' * 5_000 + "the end"
    assert translated(message, "zh").count("a”") + translated(message, "zh").count('a"') == 5_000


def test_a_chinese_name_does_not_make_a_goal_chinese():
    goals = "sales in 北京 by month", "按 region 汇总销售额", ""
    assert [language_of(goal) for goal in goals] == ["en", "zh", "en"]
