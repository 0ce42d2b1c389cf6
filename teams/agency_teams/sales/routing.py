"""The questions that go to this team: reports, swings and "why"."""

from agency import Questions

QUESTIONS = Questions(
    cues=[
        "report|analysis|summary|why|unusual|trend|perform|recommend",
        "=why|=how_come|怎么突然|=what_happened|=what_changed|为什么|为啥|为何|原因|回事",
        "why fall|rise|change",
        "where|=account_for|=behind|=coming_from|在哪|哪里|主要是 fall|rise|=down|=missing|=moved",
        "=swing|=swings|=fluctuation|=fluctuations|=ups_and_downs|波动|起伏|涨跌|异动",
        "=dip|=dips|=spike|=spikes|=slump|=jump|=jumped|=surge|=tanked|=sliding|=movers|冲高|暴跌|骤降|暴涨",
        "=growing|=shrinking|=declining|=slipping|=slowing|=slowdown|=decline|=shortfall|下滑|放缓",
        "=how =doing|=going|=we_do|=selling|=fared",
        "怎么样|如何|咋样",
        "=look_into|=look_over|=dig_into|=dig_in|=walk_me|=talk_me|=story|=going_on|捋一捋|梳理",
        "=looks_off|=look_off|=outside_normal|=off_normal|=out_of_line",
        "=strangely|=peculiar|=fluke|=anything_odd|不太对|值得注意",
        "=charts|=graphs|带图",
        "=has_moved|=have_moved|变化大|拖了后腿|拖后腿|不如|在涨|在跌",
        "=lost_the_most =between",
        "compare =black_friday|=shipments|双十一|发货量|出货量",
        "=yoy =vs",
        "=was_behind|=is_behind|=s_behind|=affect|=suffer|=monthly_pack|=sales_pack|销售情况|经营情况",
        "=any fall",
        "=break_down|=breakdown =last",
        "=showing =year-on-year|=month-on-month",
        "=yoy|=year_on_year|=year-on-year|同比 =mom|=month_on_month|=month-on-month|环比",
    ],
)
