"""The figures and tables of ``statarb signals``."""

from collections.abc import Mapping

import polars as pl

from relval.report import Figure, ReportTable, charts

_MOST_DRAWN = 8


def figures(added: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> list[Figure]:
    """Draw what each signal adds, and then the tables, for the signals that foretell the most."""
    residual = tables["information"].filter(returns="residual")
    strongest = residual.sort(pl.col("t_statistic").abs().fill_nan(0), descending=True)
    drawn = strongest["signal"].unique(maintain_order=True).head(_MOST_DRAWN).to_list()
    horizon = residual["horizon"].sort()[residual.height // 2]
    daily = tables["daily_information"].filter(returns="residual", horizon=horizon)

    def by_signal(
        table: pl.DataFrame, x: str, y: pl.Expr, *, bars: bool = False
    ) -> list[charts.Trace]:
        parts = {name: table.filter(signal=name).select(x, y=y) for name in drawn}
        if bars:
            return [
                charts.bars(own[x].cast(str).to_list(), own["y"], name)
                for name, own in parts.items()
            ]
        return [charts.line(own[x], own["y"], name) for name, own in parts.items()]

    gain, low, high = added["sharpe_difference", "difference_low", "difference_high"]
    interval = {"array": (high - gain).to_numpy(), "arrayminus": (gain - low).to_numpy()}
    shown = [
        Figure(
            "What each signal adds to the net Sharpe ratio",
            "With every signal, less without this one, with a 95% interval. Two copies of one "
            "signal each add nothing, so see their overlap too.",
            [
                charts.bars(added["signal"].to_list(), gain)
                | {"error_y": interval | {"color": charts.GREY}}
            ],
            wide=True,
        ),
        Figure(
            "Information coefficient by horizon",
            "The mean rank correlation with the residual return, from the signal's own close.",
            by_signal(residual, "horizon", pl.col("ic"), bars=True),
            x="Bars",
        ),
        Figure(
            "Residual return by quantile",
            f"Over {horizon} bars, less the mean stock's, before costs. 1 is the lowest.",
            by_signal(
                tables["quantiles"].filter(returns="residual", horizon=horizon),
                "quantile",
                pl.col("mean_return"),
                bars=True,
            ),
            x="Quantile",
            layout={"yaxis": {"tickformat": ".2~%"}},
        ),
        Figure(
            "Decay",
            "The correlation with the residual of one later bar. An order that fills at the next "
            "close earns from the second on.",
            by_signal(tables["decay"], "lag", pl.col("ic")),
            x="Bars later",
        ),
        Figure(
            "Information over time",
            f"Each bar's correlation with the residual over {horizon} bars, summed. A steady "
            "signal makes a straight line.",
            by_signal(daily, "date", pl.col("ic").cum_sum()),
        ),
    ]
    if len(names := added["signal"].to_list()) > 1:
        matrix = tables["overlap"]["correlation"].to_numpy().reshape(len(names), -1)
        caption = "The correlation of each two signals' scores."
        shown.append(
            Figure("Overlap", caption, [charts.heatmap(names, names, matrix, limit=1)], wide=True)
        )
    return shown


def views(tables: Mapping[str, pl.DataFrame]) -> list[ReportTable]:
    """Return the information coefficients, with a column for each horizon."""
    table = tables["information"].with_columns(
        cell=pl.format("{} (t {})", pl.col("ic").round(4), pl.col("t_statistic").round(1)).replace(
            "NaN (t NaN)", "undefined"
        ),
        horizon=pl.format("{}-bar", "horizon"),
    )
    caption = (
        "Mean rank correlations with the returns from the signal's own close. The t-statistics "
        "allow for overlapping horizons. Raw returns cover every bar, and residuals those scored."
    )
    wide = table.pivot("horizon", index=["signal", "returns"], values="cell")
    return [ReportTable("Information coefficients", caption, wide, printed=True)]
