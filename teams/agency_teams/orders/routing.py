"""The questions that go to this team: whether one day's orders dropped."""

from agency import Questions

_ORDERS = "order|purchase|checkout|transaction|订单|单量|单子|单数|下单|定单|掉单"
_DROPPED = (
    "fall|unusual|=down|=fewer|=few|=low|=lower|=below|=quiet|=slow|=hit|=off|=normal|=typical|=collapse|=light"
    "|少了|常少|变少|降|跌|掉|低"
)
_YESTERDAY = "yesterday|=yesterday|=last_night|=overnight|昨"
_DAY = (
    f"{{day}}|{_YESTERDAY}|monday|tuesday|wednesday|thursday|friday|saturday|sunday|weekend"
    "|周一|周二|周三|周四|周五|周六|周日"
)

QUESTIONS = Questions(
    cues=[
        f"{_ORDERS} {_DROPPED}|check|检查|排查 {_DAY}",
        f"{_ORDERS} {_DROPPED} {_DAY} why|=why|原因|为什么",
        f"{_ORDERS} {_YESTERDAY}",
        f"{_DROPPED} {_YESTERDAY}",
        f"{_ORDERS} =daily|=morning|每日 check|monitor|检查|监控|巡检",
        "=order_drop|=order_decline|=order_check|掉单|订单掉了|订单跌了|订单日检",
        "=order_drop|=order_decline|=order_problem =is_there|=we_have|why|=if",
        f"=bad_day|=slow_day|=quiet_day {_DAY}",
        f"=did_orders|=have_orders|=are_orders|=orders_feel {_DROPPED}",
        f"=any {_DROPPED} {_YESTERDAY}",
    ],
)
