# What the team needs by name. The keys, the join and the date are inferred.
metrics:
  stock: {sql: sum(stock.on_hand), over_time: last, title: Units in stock}
  sold: {sql: sum(stock.sold), title: Units sold}
  stock_value: {sql: sum(stock.on_hand * products.unit_cost), over_time: last, unit: USD}
  out_of_stock: {sql: avg(stock.on_hand = 0), unit: "%", title: Days out of stock}
dimensions:
  product: products.name
