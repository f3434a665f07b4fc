site_name: relval
site_description: Relative-value research that cannot see the future.
theme:
  name: readthedocs
  highlightjs: false
strict: true
validation:
  anchors: warn
  omitted_files: warn
hooks:
  - tools/reference.py
nav:
  - Home: index.md
  - tutorial.md
  - Guide:
      - files.md
      - runs.md
      - market.md
      - combine.md
      - leaks.md
      - own-models.md
  - Pairs:
      - pairs.md
      - pairs-results.md
  - Stat-arb:
      - statarb.md
      - statarb-signals.md
      - statarb-results.md
  - Options:
      - options.md
      - options-surface.md
      - options-pricers.md
      - options-desk.md
      - options-models.md
      - options-results.md
  - Auction:
      - auction.md
      - auction-features.md
      - auction-results.md
  - Reference:
      - glossary.md
      - reference/relval.md
      - reference/relval.pairs.md
      - reference/relval.statarb.md
      - reference/relval.options.md
      - reference/relval.auction.md
      - reference/relval.simulation.stocks.md
  - The project:
      - performance.md
      - architecture.md
      - changelog.md
