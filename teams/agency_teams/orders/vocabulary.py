"""What shops' databases call things. Each pattern is searched in a name's lower-case words."""

import re
from functools import cache

from agency_kit.tables.headings import words

ORDER = (
    r"\b(sales|shop|web|customer)?orders?(headers?|lines?|items?|details?|id|no|num|number|date)?\b"
    r"|bestell|auftr[aä]g|pedido|\borden(es)?\b|commande|\bordin[ei]\b|zam[oó]wie|sipari|заказ"
    r"|订单|訂單|注文|受注|주문|dingdan"
)
SALE = (
    r"invoice|\bsales?\b|transaction|\btxn|purchase|booking|receipt|checkout|reservation|rental"
    r"|rechnung|verk[aä]uf|factur|\bven[dt][ae]s?\b|销售|交易|发票|売上"
)
LINE = (
    r"(line|item|detail|position|product)s?\b|detalle|\bitens\b|ligne|l[ií]nea|righe|positionen"
    r"|明细|详情|商品|明細"
)
LINE_ITEM = r"^line ?item"
ASIDE = (
    r"\b(log|tmp|temp|bak|old|test|stg|copy|meta|tag|note|event|stat|fee)s?\b|histor|archiv|backup"
    r"|status|refund|return|cancel|ship|deliver|payment|review|comment|audit|draft|summary|daily"
    r"|monthly|staging|lookup|grid|purchase orders?|work orders?|supplier|address|coupon"
    r"|日志|历史|退|物流|采购|备份|状态|评价|支付|汇总"
)
KEY = r"(\b|order|invoice)(id|no|nr|num|number|code|key|ref|sn)\b|#|nummer|n[uú]mero|[号號]|id$"
# Words that add nothing to a name: `order_info` holds orders, and `order_no` names one.
_PADDING = (
    r"\b(id|no|nr|num|number|code|key|ref|reference|sn|increment|info|headers?|master|main|table"
    r"|tbl|data ?set|export|[ug]uid|n[uú]mero|nummer|c[oó]d(igo)?|unique|external|display|record"
    r"|doc(ument)?)\b|#|(信息|主)?表$|(编|編|流水|番)?[号號]$|编码$|(?<=[一-鿿])id$"
)
NOT_OWN_KEY = r"parent|original|previous|related|customer|status|type|date|source|父|原"

TIME = r"time|date|datum|zeit|fecha|\b(ts|at|on|am|em|le|dt|gmt|utc)\b|时间|時間|日期|日時"
PLACED = rf"{ORDER}|ordered|placed|下单"
CREATED = r"creat|\badd(ed)?\b|erstellt|angelegt|crea[cd]|cria[cçd]|创建|作成"
PAID = r"\bpa(y|id)|approv|confirm|bezahl|支付|付款"
INVOICED = r"invoic|rechnung|factur|发票|开票"
LATER = (
    r"ship|deliver|\bdue\b|required|updat|modif|cancel|delet|refund|return|expir|complet|clos"
    r"|fulfil|estimat|birth|sync|load|liefer|versand|ge[aä]ndert|entrega|env[ií]o|livraison"
    r"|\b(first|last|previous)\b|process|首|发货|收货|完成|更新|修改|取消|退|到期|删除"
)
IN_UTC = r"\butc\b|\bgmt$"

AMOUNT = (
    r"total|amount|\bamt\b|revenue|\bgmv\b|\bvalue\b|betrag|summe|umsatz|importe|monto|valor"
    r"|montant|importo|金额|金額|总价|实付"
)
NOT_AMOUNT = (
    r"tax|vat|ship|freight|discount|refund|fee|sub ?total|weight|item|qty|quantity|\bid\b|tip"
    r"|税|运费|优惠|退|折扣"
)
ASKS_AMOUNT = r"\b(revenue|gmv|order (value|amount)s?|value of( the| our)? orders)\b|金额|成交额"

STATUS = (
    r"^((order|invoice|sale|transaction|payment|financial|pay|post|current) ?)?"
    r"(status|state|kind|type)( ?(id|code))?$"
    r"|^(bestellstatus|statut|estado|stato|situa[cç][aã]o|tipo)( .*(pedido|commande|ordine))?$"
    r"|^(订单|訂單|交易|支付|单据)?(状态|狀態|类型)$|ステータス"
)
VOID = (
    r"^(?!.*(\bno[tn]?\b|partial|[未无不]|部分)).*(cancel|\bvoid|refund|\breturn(s|ed)?\b|reject"
    r"|fail|declin|adjust|draft|^test$|credit note|trash|delet|storn|\bann?ul"
    r"|^(cart|basket|quote|quotation)$|abandon|取消|退款|退货|作废|失败|测试|キャンセル)"
)
# A flag or a time that is set only on a row that is no order.
MARK = (
    r"^((is|was|order) ?)?(test|cancel(l?ed|lation)?|void(ed)?|del(eted?)?|discarded|trashed)"
    r"( ?(at|on|date|time|flag|status|order|mode))?$|^date (cancell?ed|deleted)$"
    r"|^(是否|已)?(删除|取消|作废|测试)(订单|时间|标记|标志|状态)?$"
)
# WordPress keeps orders among its pages and revisions.
POST_TYPE = r"^post type$"
# Their values change as an order ages, so a recent day always differs from older ones.
AGEING = (
    r"status|statut|stato|situa[cç]|\b(paid|shipped|delivered|refunded|returned)\b|fulfil|tracking"
    r"|状态|狀態"
)
PERSONAL = (
    r"mail|phone|mobile$|fax|address|street|postal|post ?code|\bzip\b|(first|last|full) name|token"
    r"|password|secret|hash|\bip\b|note|comment|remark|url|contact|recipient|birth|card (no|num)"
    r"|地址|电话|手机|姓名|备注|收货人|密码"
)
PERSON = r"customer|client|user|buyer|member|kunde|客户|用户|会员"
LABEL = r"^(name|title|label|nom|nombre|nome|bezeichnung)$| name$|名称"

# Kinds of dimension, in the order in which they are taken.
FAMILIES = {
    "channel": r"channel|source|platform|device|browser|\bapp\b|campaign|utm|referr|kanal|canal"
    r"|\bteam\b|渠道|平台|来源|终端",
    "payment": r"pay|gateway|currency|zahl(ungs)?art|pago|paiement|pagamento|支付|付款",
    "place": r"countr|region|regi[aãóo]|city|\bstate\b|province|market|territor|store|shop|branch"
    r"|warehouse|\bland\b|stadt|filiale|pa[ií]s|pays|ciudad|ville|tienda|loja"
    r"|国|地区|区域|省|市|店",
    "product": r"categor|kategorie|brand|product|produ[ik]t|\bsku\b|department"
    r"|品类|类目|分类|品牌|商品",
    "customer": r"segment|tier|group|\bnew\b|type|级|类型",
}

_compiled = cache(re.compile)


def says(pattern: str, name: str) -> bool:
    return bool(_compiled(pattern).search(words(name)))


def core(name: str) -> str:
    return " ".join(re.sub(_PADDING, " ", words(name.rpartition(".")[2] or name)).split())


def is_order(name: str) -> bool:
    """`shop_order` and `order_no` are; `sales_rep_id` only belongs to one."""
    return says(rf"({ORDER}|{SALE})[a-zà-ü]* ?(#|$)", re.sub(_PADDING, "#", words(name)))


def family(name: str) -> str:
    return next((kind for kind, pattern in FAMILIES.items() if says(pattern, name)), "other")
