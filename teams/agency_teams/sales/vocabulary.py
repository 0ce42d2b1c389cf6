"""What column names and goals call things, in the languages that sales files commonly use."""

import re
import unicodedata
from functools import cache, cached_property

from agency_kit.facts import Grain


@cache
def fold(name: str) -> str:
    """`UnitPrice`, `unit_price` and `Únit Price` are all `unit price`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    letters = unicodedata.normalize("NFKD", spaced.casefold())
    plain = unicodedata.normalize(
        "NFC", "".join(c for c in letters if not unicodedata.combining(c))
    )
    return " ".join(re.findall(r"[^\W_]+|%", plain))


class Words:
    """`text in words`. Latin words match whole, or with any letters where they have a `*`."""

    def __init__(self, *words: str) -> None:
        self._words = " ".join(words).split()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        def pattern(word: str) -> str:
            if not word.isascii():
                return re.escape(fold(word))
            body = word.strip("*").replace("_", " ?")
            return "(?<![a-z])" * (word[0] != "*") + body + "s?(?![a-z])" * (word[-1] != "*")

        return re.compile("|".join(map(pattern, self._words)))

    def __contains__(self, text: str) -> bool:
        return bool(self._pattern.search(fold(text)))

    def ends(self, text: str) -> bool:
        folded = fold(text)
        return any(found.end() == len(folded) for found in self._pattern.finditer(folded))

    def is_all_of(self, text: str) -> bool:
        return bool(self._pattern.fullmatch(fold(text)))


# Measures
SALES = Words(
    "sale *sales revenue turnover takings gmv billings *umsatz* erlos* venda venta vente vendite",
    "receita faturamento facturacion ingreso chiffre ricavi fatturato omzet sprzedaz satis",
    "销售 銷售 营业额 營業額 营收 收入 成交额 売上 매출 выручк продаж",
)
AMOUNT = Words(
    "amount *amount amt total totale value paid spend spent income money *betrag summe gesamt*",
    "wert nettowert bruttowert warenwert",
    "importe monto valor montant importo bedrag totaal kwota tutar",
    "金额 金額 总额 总价 合计 实收 实付 금액 сумм",
)
LINE_TOTAL = Words("total totale extended line gesamt* 总 合计")
PRICE = Words(
    "*price* *preis precio preco prix prezzo prijs cena fiyat rate unitario unitaire per each",
    "价 價 単価 단가 цена",
)
QUANTITY = Words(
    "qty* *quantity* quantities units unit_sales unit_sold items pieces pcs bottles cases volume",
    "count cnt number_of num orders transactions tickets *menge anzahl stuck* absatz cantidad",
    "unidades quantidade qtd qtde quantite quantita aantal ilosc adet",
    "数量 數量 销量 销售量 件数 台数 单数 수량 количеств",
)
COUNTED = Words(
    "bags boxes cartons packs pallets cups customers clients guests visitors visits users sessions",
    "clicks hour minute days nights points lines products",
)
"""A total of these is no money."""
DISCOUNT = Words("discount* rabatt* descuento desconto remise sconto korting 折扣 优惠 скидк")
PROFIT = Words("profit* gewinn lucro beneficio ganancia 利润 毛利 利益 прибыл")
COST = Words("cost cogs expense kosten custo costo coste cout 成本 费用 进价")
FEE = Words("fee gebuhr* 手续费")
NOT_SALES = Words(
    "*steuer* ust imposto impuesto btw ндс",
    "tax vat gst mwst iva tva fee freight shipping postage tip margin commission refund* return*",
    "target budget forecast plan quota goal average avg mean percent* pct % ratio share growth",
    "cumulative running ytd previous prior last ly stock inventory balance age rating score rank",
    "index latitude longitude lat lon weight msrp rep person",
    "budgeted forecasted planned projected expected estimated fcst variance var diff difference",
    "insurance_amount handling gift_card due outstanding",
    "annual_income yearly_income household_income customer_income lifetime 年收入",
    "delta change cum cumul* qtd_sales mtd to_date py yoy mom",
    "税 运费 率 占比 目标 预算 平均 累计 同比 环比 去年 同期 库存 退 年龄",
    "计划 预测 预计 差异 差额 指标 任务 累積 累积 上年 上月 上期 余额",
)
RATE = Words("average avg mean percent* pct % ratio rate share rating score index 率 占比 平均")
CODED = Words(
    "order document doc invoice receipt ticket org organization organisation office group district",
    "division type class status flag line 单号 编号 编码 代码 订单 组织",
)
RUNNING = Words(
    "cumulat* cumul cum running ytd fytd mtd qtd_sales to_date kumul* acumulad* 累计 累积 累計"
)
ACTUAL = Words("actual act ist real realizado reel 实际 實際 实绩 実績")
PLANNED = Words(
    "budget* forecast* fcst plan planned target projected projection estimate soll presupuesto",
    "预算 预测 计划 目标 予算",
)
SCENARIO = Words("scenario version szenario 版本 口径")
GROSS, NET = Words("gross brutto* bruto bruta brut ttc"), Words("net netto* neto neta liquida ht")
ORDER = Words("order invoice receipt transaction basket bill ticket 订单 单据 发票 整单")
LINE = Words("line *item* product detail 行 明细 商品")
METRIC = Words(
    "metric measure indicator kpi variable account line_item attribute amount_description",
    "指标 科目 项目",
)
# The lines of an income statement or a cash book, each matched whole.
TOP_LINE = Words(
    "total_income total_revenue total_sale total_operating_revenue total_trading_income",
    "total_for_income 营业总收入 收入合计",
)
INCOME = Words("income principal einnahmen 收入")
OUTGOINGS = Words(
    "cogs cost_of_goods_sold cost_of_sale cost_of_revenue cost total_cost expense total_expense",
    "operating_expense profit gross_profit operating_profit net_profit net_income ebit ebitda",
    "ausgaben kosten gasto despesa 支出 成本 费用 毛利 利润 营业成本 主营业务成本 营业利润 净利润",
)
EVERYDAY = Words("cost profit expense 成本 费用 利润")
"""Outgoings that could as well be the name of a product or a customer."""
SIDE = Words("debit_credit credit_debit dr_cr d_c soll_haben s_h shkzg 借贷 方向")
CARD = Words("card 卡")
SIDES = Words("debit credit dr cr d c soll haben s h 借 贷 借方 贷方")
TAX_BASIS = Words("incl* excl* inc ex before after with without pre 含税 价税")
CURRENCY = Words("currency ccy curr wahrung moneda moeda devise valuta 币种 货币 幣別 通貨 валют")
UNIT = Words("unit uom unit_of_measure einheit unidad unidade unite 单位 计量单位")

STATE = Words("*status stage estado situacao statut 状态")
STATUS = Words("*status stage type kind reporting_category estado situacao statut 状态 类型")
KIND = Words("type kind reporting_category belegart 类型")
OTHER_SUBJECT = Words(
    "customer client account member membership subscription plan product store employee service",
    "job delivery shipping shipment courier payment_type tender 客户 会员 商品状态 物流",
)
"""A status or type of one of these does not say whether its row is a sale."""
CANCELLED = Words(
    "cancelled canceled order_cancelled order_canceled storniert cancelado cancelada annule",
    "annulee annullato 取消 已取消 订单取消",
)
STRUCK_OUT = Words(
    "cancel cancelled canceled void voided storniert cancelado annule 取消 已取消 作废 已作废"
)
TAKEN_BACK = Words("refund refunded return returned 退货 已退货 退款 已退款")
CREDIT_NOTE = Words(
    "credit_note credit_memo sales_credit_note sales_credit_memo refund refund_receipt return",
    "sales_return gutschrift avoir 退货 退货单 销售退货 销售退货单 销售退回 退款 红字发票",
)
SALE = Words("sale invoice order charge payment purchase rechnung facture 销售 发票 出库")
VOID = Words(
    "cancel* void* refund* return* reject* failed credit_note credit_memo chargeback storn* annul*",
    "gutschrift* 取消 退 作废",
)
NO_SALE = Words(
    "void voided failed declined rejected denied quote quotation estimate",
    "作废 已作废 失败 支付失败 交易失败 交易关闭 等待买家付款",
)
UNBOOKED = Words("draft deleted lost closed_lost abandoned entwurf 草稿")
AVERAGE = Words("average avg mean durchschnitt promedio moyenne 平均 平均值")
YES = Words("yes y true 1 x ja si oui 是")
WON = Words("won closed_won 赢单")
TRANSFER = Words(
    "payout transfer withdrawal general_withdrawal user_initiated_withdrawal auszahlung 提现"
)
PURCHASE, BROWSING = (
    Words("purchase"),
    Words("view page_view click cart add_to_cart remove_from_cart"),
)
INVOICE, PAYMENT = Words("invoice sales_invoice"), Words("payment deposit")
TOTAL = Words("total totals all subtotal grand_total overall gesamt summe 合计 总计 小计 全部 全国")
GRAND_TOTAL = Words("total overall gesamt 合计 总计 全国")

# Dates
DATE = Words("date 日期")
SALE_DATE = Words(
    "order invoice sale transaction purchase* posting booking bestell* rechnung* verkauf* pedido",
    "billing_date faktura* beleg* close_date",
    "venda venta factura commande vente 订单 下单 销售 交易 开票 成交 注文 売上 单据 业务 记账",
)
OTHER_DATE = Words(
    "ship shipping shipment deliver* due required birth* dob updated modified expir* cancel*",
    "return* refund* signup sign_up regist* join* since launch* open* export* load* estimated",
    "liefer* entrega envio livraison 发货 到货 交货 出生 更新 注册 到期 退",
    "end renew* next trial* approv* printed entered 审核 审批 制单 打印 录入",
    "fulfil* available echeance fallig* vencim* scadenza 收货",
)
FISCAL = Words("fiscal financial fy 财年 财政年")
YEAR = Words("year yr fy yyyy jahr ano anio annee anno jaar rok yil 年 년 год")
QUARTER = Words("quarter qtr quartal trimestre kwartaal 季")
MONTH = Words("month mon mo mm monat mes mois mese maand miesiac ay 月 월 месяц")
WEEK = Words("week wk woche kw semana semaine settimana 周 週 недел")
DAY_OF_MONTH = Words("day dd day_of_month tag dia jour giorno dag 日 일 день")

# Dimensions, in the order in which a report takes them. Within a family, earlier is better.
FAMILIES = (
    (
        Words("region* regiao territory area zone gebiet 区域 地区 大区 地域 регион"),
        Words("city cities town stadt ciudad cidade ville citta 城市 город"),
        Words("country countries market land pais pays paese 国家 市场 стран"),
        Words("state province estado uf federacao provincia bundesland county 省"),
        Words("store shop branch branches outlet location site filiale tienda loja magasin 店"),
    ),
    (
        Words("categor* kategorie* *gruppe product_line family department dept 类 部门 категор"),
        Words("brand marke marca marque 品牌"),
    ),
    (Words("product* produ* item description sku article artikel* model 产品 商品 品名 товар"),),
    (Words("channel segment* kanal canal platform 渠道 平台"),),
    (
        Words("salesperson sales_rep rep seller agent employee vendedor verkaufer 销售员 业务员"),
        Words("customer client* account retailer kunde* 客户 клиент"),
    ),
)
FAMILY_NAMES = ("place", "category", "product", "channel", "person")
TRADE_NAMED = Words("customer client account retailer store shop brand product item description")
"""Columns in which "Total" may be part of a name."""
NOT_A_DIMENSION = Words(
    "note comment remark* address email phone url time weekday 备注 地址 电话 时间"
)

# Goals
GRAINS: dict[Grain, Words] = {
    "month": Words(
        "monthly month_on_month month_over_month by_month per_month mom 月度 按月 每月 月报"
    ),
    "week": Words(
        "weekly week_on_week week_over_week by_week per_week each_week weeks wow",
        "按周 每周 周报 周度 逐周 周环比 各周 哪些周 哪几周",
    ),
    "quarter": Words(
        "quarterly quarter_on_quarter quarter_over_quarter by_quarter per_quarter each_quarter qoq",
        "按季 每季 每个季度 各季 逐季 季报 季度环比",
    ),
}
OPERATIONS = Words("operations operational ops detailed in_detail store_managers 运营 详细 明细")
WHY = Words("why cause* explain* reason drove driving behind 为什么 为何 为啥 原因 怎么")
SPLIT = Words("by per which each across 按 各 哪")
FALL = Words(
    "fall* fell drop* declin* decreas* down dip dipped slump* lower shrink* shrank weak*",
    "下降 下滑 减少 下跌 降低",
)
RISE = Words(
    "rise rose risen grow grew grown increas* jump* spike surge* higher 增长 上升 上涨 增加"
)
FELL = Words(
    "fell fallen falling dropped declined decreased shrank slumped plunged 下降 下滑 减少 下跌"
)
ROSE = Words("rose risen rising grew grown increased jumped surged soared 增长 上升 上涨 增加")
DENIAL = Words("no not never neither nor rather 没 未 不 非 无")
CAUSE = Words(
    "because due_to owing_to caus* thanks_to driven_by drove driving result_of led_to",
    "resulted_from results_from",
    "resulted_in attribut* stems_from explained_by triggered blame* reason",
    "因为 由于 导致 造成 引起 引发 得益于 归因 源于 所致 原因 带动 影响 致使",
)
VOLUME = Words("units unit_sales volume quantity quantities 销量 销售量 数量")
MONEY = Words("revenue turnover amount value 销售额 收入 营收 营业额 金额")
THE_REST = Words("rest others elsewhere 其他 其余 其它")
RANKING = Words(
    "top best best_sell* bestsell* leading rank* share mix most_profitable sold_the_most",
    "排名 排行 占比 构成 畅销 最好 最高 前五 前十",
)
RATIOS = Words(
    "margin average aov per_order per_customer how_many_order how_many_customer",
    "利润率 毛利率 平均 客单价 订单数 客户数",
)
ORDINARY = Words(
    "management managers operations board team report chart all other total none unknown the and",
    "new now each this last may march general detail me us",
    "annual yearly daily year quarter month week day unusual january february april june july",
    "august september october november december growth change",
    "管理层 运营 其他 全部 合计 报告 图表 数据 正常 异常 年度 季度 同比 环比 增长 下降 完成 分析",
)
