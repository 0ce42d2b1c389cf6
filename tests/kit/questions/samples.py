"""Three small businesses with made-up rows, described by hand."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import yaml

from agency_kit.dataset import Dataset, Description, Source, SourceColumn
from agency_kit.tables import CleanOptions, clean_table, csv_text, read_paths

TODAY = date(2025, 1, 15)

SHOP = """
tables:
  lines: {joins: {orders: order_id, products: product_id}}
  orders: {key: order_id, time: order_date, joins: {customers: customer_id},
           where: "status <> 'Cancelled'"}
  products: {key: product_id, label: product_name}
  customers: {key: customer_id, label: customer_name}
metrics:
  revenue: {sql: sum(lines.amount), role: revenue, unit: USD}
  orders: {sql: count(orders.*), role: orders}
  units: {sql: sum(lines.quantity), role: units}
  profit: {sql: sum(lines.profit), role: profit, unit: USD}
  margin: {sql: profit / revenue, role: margin, unit: "%"}
  average_order_value: {sql: revenue / orders, role: average_order_value}
  freight: {sql: sum(orders.freight), role: shipping}
dimensions:
  region: orders.region
  category: {sql: products.category, values: {Furniture: [家具]}}
  country: customers.country
  channel: orders.channel
  status: orders.status
"""
STAFF = """
tables:
  staff: {key: employee_id, label: name, time: hire_date}
metrics:
  annual_salary: sum(staff.annual_salary)
dimensions:
  department: staff.department
  gender: staff.gender
"""
TICKETS = """
tables:
  tickets: {key: 工单号, time: 创建时间}
metrics:
  rows: count(tickets.*)
dimensions:
  优先级: tickets.优先级
  客服: tickets.客服
"""
STOCK = """
tables:
  stock: {time: day}
metrics:
  on_hand: {sql: sum(stock.quantity), role: units, over_time: last}
dimensions:
  item: stock.item
"""
_ROLES = {
    "measure": "amount quantity profit freight annual_salary bonus",
    "attribute": "discount unit_price age rating 满意度",
    "identifier": "order_id product_id customer_id employee_id 工单号",
}


def _shop(chance):
    pick = chance.choice
    countries = ["United Kingdom", "Germany", "France", "Austria"]
    customers = [
        {"customer_id": f"C{n}", "customer_name": f"Firm {chr(65 + n // 6)}{'abcdef'[n % 6]}x"}
        | {"country": countries[n % 4], "signup_date": date(2022, 1 + n % 12, 3)}
        for n in range(40)
    ]
    kinds = ["Furniture", "Office Supplies", "Technology"]
    names = ["Desk", "Stapler", "Laptop", "Chair", "Binder", "Phone"]
    products = [
        {
            "product_id": f"P{n}",
            "product_name": name,
            "category": kinds[n % 3],
            "unit_price": 9 + 30 * n,
        }
        for n, name in enumerate(names)
    ]
    orders, lines = [], []
    for n in range(300):
        day = date(2023, 1, 1) + timedelta(days=n * 730 // 299)
        orders.append(
            {"order_id": f"O{n}", "order_date": day, "ship_date": day + timedelta(days=n % 7)}
            | {"customer_id": pick(customers[:36])["customer_id"], "freight": chance.randint(2, 40)}
            | {"region": pick(["East", "West", "South"]), "channel": pick(["Online", "Store"])}
            | {"status": pick(["Completed"] * 6 + ["Cancelled", "Pending"])}
        )
        for product in chance.sample(products, chance.randint(1, 3)):
            quantity = chance.randint(1, 5)
            lines.append(
                {"order_id": f"O{n}", "product_id": product["product_id"], "quantity": quantity}
                | {
                    "discount": Decimal(pick(["0", "0.1", "0.3"])),
                    "amount": quantity * product["unit_price"],
                }
                | {"profit": quantity * (product["unit_price"] // 5 - 8)}
            )
    return {"lines": lines, "orders": orders, "products": products, "customers": customers}


def _staff(chance):
    pick = chance.choice
    return {
        "staff": [
            {"employee_id": f"E{n}", "name": f"Person {chr(65 + n // 8)}{'abcdefgh'[n % 8]}z"}
            | {"department": pick(["Sales", "IT", "Finance"]), "gender": pick(["Female", "Male"])}
            | {
                "hire_date": date(2020, 1, 6) + timedelta(days=n * 25),
                "age": chance.randint(21, 64),
            }
            | {"annual_salary": chance.randint(40_000, 140_000), "bonus": chance.randint(0, 9000)}
            | {"rating": chance.randint(1, 5), "remote": pick(["Yes", "No"])}
            | {"termination_date": date(2024, 1 + n % 12, 9) if n % 5 == 0 else None}
            for n in range(64)
        ]
    }


def _tickets(chance):
    pick, rows = chance.choice, []
    for n in range(200):
        opened = datetime(2024, 1, 1, 9) + timedelta(hours=n * 43)
        closed = opened + timedelta(hours=chance.randint(1, 90)) if n % 9 else None
        rows.append(
            {
                "工单号": f"T{n}",
                "创建时间": opened,
                "关闭时间": closed,
                "状态": "已关闭" if closed else "处理中",
            }
            | {"优先级": pick(["高", "中", "低", "紧急"]), "客服": pick(["小吴", "小林", "小何"])}
            | {"渠道": pick(["电话", "在线"]), "满意度": chance.randint(1, 5) if closed else None}
        )
    return {"tickets": rows}


def _stock(chance):
    days = [date(2024, month, 28) for month in range(1, 13)]
    rows = [{"day": day, "item": item} for day in days for item in ("Hammer", "Monthly")]
    return {"stock": [row | {"quantity": chance.randint(5, 90)} for row in rows]}


SAMPLES = {
    "shop": (SHOP, _shop),
    "staff": (STAFF, _staff),
    "tickets": (TICKETS, _tickets),
    "stock": (STOCK, _stock),
}


def rows_of(name):
    return SAMPLES[name][1](random.Random(1))


def write_files(name, folder):
    paths = {}
    for table, rows in rows_of(name).items():
        paths[table] = folder / f"{table}.csv"
        text = csv_text(list(rows[0]), (row.values() for row in rows))
        paths[table].write_text(text, encoding="utf-8")
    return paths


def described(name, folder):
    roles = {column: role for role, columns in _ROLES.items() for column in columns.split()}
    sources = {}
    for table, path in write_files(name, folder).items():
        (own := folder / table).mkdir()
        file = clean_table(read_paths([path], own), own, CleanOptions(duplicates="keep"))
        columns = [
            SourceColumn(
                name=c.name,
                type=c.type,
                role="time" if c.type in ("date", "timestamp") else roles.get(c.name, "category"),
                distinct=c.distinct,
                missing=c.missing / file.accounting.used,
            )
            for c in file.columns
        ]
        sources[table] = Source(file=file, columns=columns, accounting=file.accounting)
    description = Description.model_validate(yaml.safe_load(SAMPLES[name][0]))
    return Dataset(description=description, sources=sources)
