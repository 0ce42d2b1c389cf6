"""What a column's name says about it."""

import re

_CODE = re.compile(
    r"(^| )(id|uuid|guid|code|sku|zip|postcode|phone|ean|upc|isbn|ref|codigo|código|cod)( |$)"
    r"|(^| )(no|nr|num|number|key)$|#$|nummer$|^(invoice|receipt|index|row|line)$"
    r"|(编号|编码|代码|单号|序号|行号|流水号|货号|账号|卡号|条码|邮编|电话|手机号|id号)$"
    r"|[一-鿿]id$|^(order|customer|product|store|user|item|transaction|invoice|row)(id|no)$"
)
_RECORD = re.compile(
    r"^(id|uuid|guid|no|nr|#|index|编号)$|invoice|order|trans|txn|receipt|ticket|record|booking"
    r"|payment|^sales? (id|no|number)|\brow|\bline\b|rechnung|beleg|bestell|pedido|factur|commande"
    r"|单号|订单|序号|流水|交易|发票"
)
_LINE = re.compile(r"\bline\b|\bposition\b|行号")
_DATE = re.compile(
    r"(?<!to )\b(date|timestamp|datetime|fecha)\b|datum$|^data( d[aeo] |$)"
    r"|日期|年月|月份|时间$|日付"
    r"|^(order|invoice|sale|ship)date$| (at|on)$"
    r"|^(day|month|year month|period|week|time|when|dt|ds|created|ordered|shipped)$"
)
_YEAR = re.compile(r"\b(year|yr|fy|ano|año|année|jahr|anno|jaar)\b|^年[份度]?$")
_MONTH = re.compile(r"month( (number|no|num|id|name))?|月份?")
_WHOLE_CURRENCY = re.compile(r"\b(jpy|yen|krw|vnd)\b|[円원₩₫]|\(won\)")
_EAST_ASIAN = re.compile(r"[ぁ-ヿ一-鿿가-힣]")

TOTAL_WORDS = (
    r"(grand |sub-? ?|overall )?totals?( general| geral| général)?|sum|summe|gesamt(summe)?"
    r"|zwischensumme|insgesamt|totale|totaal|sous-total|итого|всего|[合总小共總] *[计計]|汇总"
)


def words(name: str) -> str:
    """`InvoiceNo.` and `invoice_no` are both `invoice no`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing and underscores."""
    return re.sub(r"[\s_]+", "", name.casefold())


def names_code(name: str) -> bool:
    return bool(_CODE.search(words(name)))


def names_record(name: str) -> bool:
    """Whether it identifies a sale or a row, and not a customer or product that may recur."""
    return bool(_RECORD.search(words(name))) and not names_date(name)


def names_line(name: str) -> bool:
    return bool(_LINE.search(words(name)))


def names_date(name: str) -> bool:
    return bool(_DATE.search(words(name)))


def names_year(name: str) -> bool:
    return bool(_YEAR.search(words(name)))


def names_month(name: str) -> bool:
    return bool(_MONTH.fullmatch(words(name)))


def names_utc(name: str) -> bool:
    return bool({"utc", "gmt"} & set(words(name).split()))


def names_whole_currency(text: str) -> bool:
    """Whether it names one, such as the yen, that has no cents."""
    return bool(_WHOLE_CURRENCY.search(f"{words(text)} {text.lower()}"))


def is_east_asian(name: str) -> bool:
    return bool(_EAST_ASIAN.search(name))
