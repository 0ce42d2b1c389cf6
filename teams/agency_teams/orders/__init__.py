"""The orders team: did a day's orders drop, and where? docs/orders.md describes it."""

from agency_teams.orders.collector import collect_orders
from agency_teams.orders.judge import judge_orders
from agency_teams.orders.reporter import write_orders_notice, write_orders_report

__all__ = ["collect_orders", "judge_orders", "write_orders_notice", "write_orders_report"]
