"""The one table of column names, and which column plays which role."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from relval.data.io.cells import normalise_name
from relval.data.layouts.layout import Kind, Layout
from relval.errors import SettingsError, suggest

# Patterns for names without case, spaces or punctuation. Where a file has several, the first wins.
NAMES = {
    "date": """
        date (?:trade|trading|quote|data|price|valuation)(?:date|day|dt) dates trddt datetime
        timestamp quote(?:date)?time time 交易日期? 日期 年月日 交易[时時][间間] [时時][间間]
        วันที่ซื้อขาย วันที่ วันเดือนปี windowstart unix(?:time)?
    """,
    "clock": "timeofday",
    "other_date": "[a-z]*(?:date|datetime|timestamp)(?:utc|local|[ecp][sd]?t)? .*日期",
    "row": "t row rownumber day step period index indexlevel0 unnamed0 序[号號] ลำดับ",
    "asset": """
        asset ticker symbols? tscode tic code ric instrument (?:sinfo)?windcode orderbookid
        symbolcusip tickersymbol financialinstrument tradingsymbol concode constituents?
        tickers stock(?:code|id|symbol)? sec(?:urity)?(?:id|code)? stkcd permno isin id variable
        (?:股票|[证證]券|商品)?代[码碼号號] ชื่อย่อ(?:หลักทรัพย์)? หลักทรัพย์ หุ้น สัญลักษณ์
    """,
    "name": """
        name (?:stock|security|company|contract|option)name company description
        (?:股票|[证證]券|期[权權]|合[约約])?(?:名[称稱]|[简簡][称稱])
        ชื่อ(?:บริษัท)?
    """,
    "adjusted": """
        adj(?:usted|ustment)?clos(?:e|ing)(?:price)? closeadj(?:usted)? adj(?:usted)?price adjusted
        sdqadjclose adjprcwd close[qh]fq
        (?:前|后|後)?(?:复权|復權|複權|还原|還原|调整|調整)[后後]?(?:收[盘盤][价價]?|股?[价價])
        收[盘盤][价價]?(?:前|后|後)?(?:复权|復權|複權|还原|還原|调整|調整)[后後]?
        ราคาปิด(?:ที่)?ปรับ(?:ปรุง)?(?:แล้ว)?
    """,
    "close": """
        close closeprice closingprice closing closelast pxlast clsprc sdqclose priceclose trdprc1
        收[盘盤][价價]? 今收[盘盤]?价? 日收盘价 收市[价價]?
        ราคาปิด ปิด price prc last lastprice lastsale
        最新[价價]? 成交[价價] ราคาล่าสุด ล่าสุด settle(?:ment)?(?:price)?
        今?[结結]算[价價]? ราคาที่ใช้ชำระราคา 股?[价價]格?
        ราคา value
    """,
    "factor": "(?:sdq)?adj(?:ust|ustment)?factor factor (?:累计)?(?:[复復複][权權]|[调調]整)因子",
    "divisor": "cfacpr ajexdi",
    "other_factor": "split(?:factor|ratio|coefficient) .*adj.*factor.* .*facpr",
    "series": "series field side (?:price|quote)type currency adjustflag",
    **dict.fromkeys(("total_return", "midpoint", "delisted"), ""),  # only layouts give these
    "previous": """
        (?:sdq)?pre(?:v|vious)?clos(?:e|ing)(?:price)? prior(?:close)?
        [前昨]日?收[盘盤]?[价價]? ราคาปิด(?:วัน)?ก่อนหน้า
    """,
    "volume": """
        volume vol (?:px|trade|total|sdq)volume sharestraded (?:no|number)ofcontracts
        acvoluns 成交(?:量|股[数數]|[数數]量) 交易量 ปริมาณ(?:การซื้อขาย|รวม)?
    """,
    "amount": "amount turnover money valuetraded 成交金?[额額] มูลค่า(?:การซื้อขาย|รวม)?",
    "open": "(?:px|sdq|price)?open(?:ing)?(?:price|prc)? 今?[开開][盘盤][价價]? (?:ราคา)?เปิด",
    "high": "(?:px|sdq|price)?high(?:price)? 最高[价價]? (?:ราคา)?สูงสุด",
    "low": "(?:px|sdq|price)?low(?:price)? 最低[价價]? (?:ราคา)?ต่ำสุด",
    "range": "adj(?:usted)?(?:open|high|low)(?:price)? vwap",
    "member": "(?:is)?member in(?:index|universe)",
    "delisting": "dlret delist(?:ing)?return",
    "start": """
        (?:start|entry|in|begin|mbrstart)(?:date|dt)? from(?:date)? (?:date)?added
        [纳納]入日期? [开開]始日期?
    """,
    "end": """
        (?:end|exit|out|ending|mbrend)(?:date|dt)? (?:to|thru|until)(?:date)? (?:date)?removed
        剔除日期? [结結]束日期?
    """,
    "spread": "(?:bidask)?spread(?:bps?)? bps",
    "borrow": "borrow(?:ing)?(?:rate|fee|cost)? feerate rate fee 融券费率",
    "return": """
        ret(?:urns?)? (?:daily|log)returns? pctch(?:g|ange) change
        收益率 [涨漲]跌幅 ผลตอบแทน
    """,
    "contract": """
        contract (?:contract|option|occ)(?:symbol|id|code|ticker) optionroot option
        (?:期[权權]|合[约約]|契[约約])(?:交易)?[代编編][码碼号號]
        ticker symbols? tscode tic code ric instrument (?:sinfo)?windcode orderbookid id
        (?:[证證]券)?代[码碼] สัญญา ชื่อย่อ
    """,
    "root": "root(?:symbol)?",
    "underlying": """
        underlying(?:symbol|ticker|code|id)? actsymbol root(?:symbol)?
        [标標]的(?:[证證]券)?(?:代[码碼]|名[称稱])? 契[约約]
        (?:สินทรัพย์|สินค้า)อ้างอิง
    """,
    "expiry": """
        (?:expiry|expiration|expire?|exp|maturity|exercise|ex)(?:date|dt) (?:option)?expiry
        (?:option)?expiration exp lasttradedateorcontractmonth
        maturity 到期日期? 行[权權]日期? 最[后後]交易日
        วัน(?:ที่)?(?:หมดอายุ|ครบกำหนด)
    """,
    "days": "dte daysto(?:expiry|expiration|maturity) 剩[余餘]天[数數]",
    "left": "t ttm tau timeto(?:expiry|expiration|maturity)",
    "years": "yearsto(?:expiry|expiration|maturity) 剩[余餘]到期[时時][间間]年",
    "strike": """
        strike(?:price|pr)? exerciseprice k (?:行[权權使]|[执執]行|履[约約])[价價]格?
        ราคาใช้สิทธิ์?
    """,
    "type": """
        (?:option|opt|contract)(?:type|typ) callput putcall cp(?:flag)? right type iscall
        看[涨漲]看跌(?:[类類]型)? [认認][购購][认認]沽 [买買][卖賣][权權]
        (?:期[权權]|合[约約])?[类類]型 ประเภท
    """,
    "price": """
        price option(?:price|close) premium mid(?:price)? mark
        期[权權](?:收[盘盤][价價]?|[价價]格) close closeprice closingprice closing closelast
        pxlast clsprc sdqclose 收[盘盤][价價]? 今收[盘盤]?价? 日收盘价 收市[价價]?
        ราคาปิด ปิด last lastprice lastsale 最新[价價]? 成交[价價]
        ราคาล่าสุด ล่าสุด settle(?:ment)?(?:price)?
        今?[结結]算[价價]? ราคาที่ใช้ชำระราคา [权權]利金 [价價]格
        ราคา
    """,
    "bid": r"""
        bid bidprice bestbid bideod closingbid bid\d+
        [买買][入一]?[价價] 最[后後]最佳[买買][价價]
        (?:ราคา)?เสนอซื้อ
    """,
    "ask": r"""
        ask askprice best(?:ask|offer) offer askeod closingask ask\d+
        [卖賣][出一]?[价價] 最[后後]最佳[卖賣][价價]
        (?:ราคา)?เสนอขาย
    """,
    "spot": r"""
        spot(?:price)? (?:active)?underlying(?:price|last|close|value)(?:eod|\d+)?
        stock(?:price|close) index(?:level|price|close) s
        (?:[标標]的|[现現][货貨]).*[价價]格? .*(?:etf|指[数數])(?:收[盘盤])?[价價]格?
        ราคา(?:สินทรัพย์|สินค้า)?อ้างอิง
    """,
    "spot_bid": r"underlyingbid(?:eod)? underlyingbid\d+",
    "spot_ask": r"underlyingask(?:eod)? underlyingask\d+",
    "rate": """
        rate riskfree(?:rate)? interest(?:rate)? rf r
        [无無][风風][险險](?:收益率|利率) 利率 (?:shibor|sofr|libor).*
        อัตราดอกเบี้ย.*
    """,
    "dividend": "div(?:idend)?(?:yield|rate) dividend q 股息率 殖利率 อัตราเงินปันผล",
    "ex_date": "ex(?:div(?:idend)?|eff)?(?:date|dt) 除[权權]?除?息日期?",
    "cash": "(?:cash|div(?:idend)?)?amount (?:cash)?dividends? divamt cash 每股(?:派息|股利|分红)",
    "sector": """
        sector gicssector industry group 所[属屬]行[业業] 行[业業] [产產][业業][别別]? 板[块塊]
        กลุ่มอุตสาหกรรม หมวดธุรกิจ
    """,
    "shares": """
        shares net(?:shares|quantity|qty|position) quantity qty (?:number|no)ofshares sharesheld
        units position pos holdings? target
        contracts 股[票份]余额 [证證]券[数數]量 当前持仓 [库庫]存股[数數]
        持[仓倉股](?:量|[数數]量?)? 股[数數] [数數]量
        จำนวน(?:หุ้น)?
    """,
    "long_shares": "long(?:shares|quantity|qty|position)? 多[头頭]?(?:持[仓倉]|[数數]量)",
    "short_shares": "short(?:shares|quantity|qty|position)? 空[头頭]?(?:持[仓倉]|[数數]量)",
    "side": """
        (?:position|pos)?(?:side|direction) long(?:or)?short ls buysell bs
        (?:持[仓倉]|[买買][卖賣])?方向 多空 [买買][卖賣]
    """,
    "multiplier": "mult(?:iplier)? contract(?:size|multiplier) 合[约約](?:[单單]位|乘[数數])",
    "lot_type": "(?:position|account|lot)?type",
    "term": "term holding(?:period|term) (?:gain|tax)term",
    "account": "account(?:number|no|id)? accountname clientaccountid portfolio [账帳][户戶号號]",
    "as_of": "asof(?:date)? (?:report|position|statement)date date 日期",
    "detail": "datadiscriminator levelofdetail",
    "asset_class": "asset(?:category|class|type) sec(?:urity)?type instrumenttype",
}
NAMES |= {
    f"{side}_{role}": f"(?:{side}s?|{side[0]}){pattern}"
    for side in ("call", "put")
    for role, pattern in {
        "bid": "bid(?:px|price)?",
        "ask": "ask(?:px|price)?",
        "price": "(?:last|close|price|ltp)",
    }.items()
}
RANGE = ("open", "high", "low", "range")
"""The roles of a bar's other prices."""
TEXT = frozenset({"asset", "name", "contract", "underlying", "type", "sector", "account", "clock"})
"""The roles whose cells are never numbers, so that ``000001`` and ``NA`` stay as they are."""
LETTERED = frozenset({"total_return", "delisting"})
"""The roles in which vendors write a letter for a number that is unknown."""
WHOLE = frozenset({"date_id", "seconds_in_bucket", "stock_id"})
"""The roles whose cells are first tried as whole numbers."""

_CLOCK = re.compile("time|(?:交易)?[时時][间間]")
"""A column of times of day, beside a better one for the date."""
_EXTRA = re.compile(r"^\d\. |(?<=.)[(\[].*")


@dataclass(frozen=True)
class Vocabulary:
    """The roles that one kind of data has, and the columns that the user gave them.

    A role that isn't in `NAMES` is its own name.

    Attributes
    ----------
    unused : roles that only help to recognise a header.
    enough : if the header has one role from each of these groups, other columns aren't parsed.
    units : whether lines without numbers below the header are part of it.
    counts : whether its numbers are counts, in which ``1.200`` may well be a thousand and more.
    section : the section to read of a statement whose every line starts with its section's name.
    kind : which known layouts a header may have; None for none.
    layout : the layout that was recognised or chosen. Its columns take the place of `NAMES`.
    """

    roles: tuple[str, ...]
    unused: tuple[str, ...] = ()
    enough: tuple[tuple[str, ...], ...] = ()
    units: bool = True
    counts: bool = False
    section: str | None = None
    given: tuple[tuple[str, str], ...] = ()
    kind: Kind | None = None
    layout: Layout | None = None

    @property
    def is_declared(self) -> bool:
        """Whether a layout says what the columns hold, so that nothing is inferred."""
        return self.layout is not None and bool(self.layout.columns)

    def with_user_columns(
        self, assignments: Sequence[str], aliases: Mapping[str, str] | None = None
    ) -> Self:
        """With the user's ``role=Column`` choices."""
        given = []
        for role, _, column in (assignment.partition("=") for assignment in assignments):
            role = role.strip().lower()
            role = (aliases or {}).get(role, role)
            if role not in self.roles:
                known = [*(aliases or {}), *self.roles]
                raise SettingsError(f"--column has no role {role!r}. {suggest(role, known)}")
            given.append((role, column))
        return replace(self, given=tuple(given))

    def role(self, name: str) -> tuple[str, int] | None:
        """A name's role, and its rank among the names for that role."""
        for role, column in self.given:
            if normalise_name(column) == normalise_name(name):
                return role, -1
        if self.layout is not None and self.is_declared:
            found = self.layout.role(name)
            return found if found and found[0] in self.roles else None
        return _role(name, self.roles + self.unused)

    def places(self, names: Sequence[str]) -> dict[str, list[int]]:
        """For each role, the columns that have its best name."""
        ranked: dict[str, dict[int, list[int]]] = {}
        for place, name in enumerate(names):
            if found := self.role(name):
                ranked.setdefault(found[0], {}).setdefault(found[1], []).append(place)
        places = {role: ranks[min(ranks)] for role, ranks in ranked.items()}
        lesser = [
            p for each in ranked.get("date", {}).values() for p in each if p not in places["date"]
        ]
        clock = [place for place in lesser if _CLOCK.fullmatch(normalise_name(names[place]))]
        if clock and "clock" in self.roles:
            places["clock"] = clock
        others = [place for each in ranked.get("other_date", {}).values() for place in each]
        if "other_date" in self.roles and (others := others + sorted({*lesser} - {*clock})):
            places["other_date"] = others
        return places


@functools.lru_cache(maxsize=65_536)
def _role(name: str, roles: tuple[str, ...]) -> tuple[str, int] | None:
    """The name as it stands, or else without a number before it or a unit in brackets."""
    pattern, meanings = _pattern(roles)
    name = unicodedata.normalize("NFKC", name).strip()
    match = pattern.fullmatch(normalise_name(name)) or pattern.fullmatch(
        normalise_name(_EXTRA.sub("", name))
    )
    return meanings[match.lastindex - 1] if match and match.lastindex else None


@functools.cache
def _pattern(roles: tuple[str, ...]) -> tuple[re.Pattern[str], list[tuple[str, int]]]:
    names = {
        (role, rank): unicodedata.normalize("NFKC", name)
        for role in roles
        for rank, name in enumerate(NAMES.get(role, normalise_name(role)).split())
    }
    return re.compile("|".join(f"({name})" for name in names.values())), list(names)
