# Model-written groups of sources, with model-labelled verdicts. Every name in them is made up.
# `supported` and `contradicted` each list a figure of the first source, as it is written there.
# Its other figures are single-source. Groups at even places tune; the rest are held out.
- sources:
    - "# Halden Marine annual report 2023\n\nHalden Marine had a strong year. Revenue rose 12% to $48.2 million, thanks to new ferry contracts. The company employed 1,240 people at the end of the year.\n\nHalden Marine was founded in 1987."
    - "Shipbuilder Halden Marine reported revenue of $48,200,000 for 2023. Founded in 1989, Halden Marine builds ferries. In 2022, its revenue was $43 million."
  supported: ["$48.2 million"]
  contradicted: ["1987"]
- sources:
    - "# Orla Foods 2024 results\n\nOrla Foods posted a net profit of €3.4 million in 2024. Sales reached €61 million, up 8% on the previous year. The group operates 42 stores."
    - "Orla Foods' net profit was €2.9 million in 2024, according to its filing. Sales for 2024 totalled €61.2 million. Its rival Penn Grocers operates 55 stores."
  supported: ["€61 million"]
  contradicted: ["€3.4 million"]
- sources:
    - "# 华远科技2023年年报\n\n2023年，华远科技实现营业收入120万元，同比增长15%。公司共有员工86人。华远科技成立于2011年。"
    - "据报道，华远科技2023年营收为1,200,000元，同比增长18%。华远科技创立于2011年。"
  supported: ["120万元", "2011年"]
  contradicted: ["15%"]
- sources:
    - "# 青禾乳业年度报告\n\n青禾乳业2024年净利润为3.56亿元。截至2024年底，青禾乳业拥有门店1280家。青禾乳业于2016年上市。"
    - "青禾乳业2024年实现净利润约3.6亿元。2024年末，青禾乳业的门店数量为1150家。2023年，青禾乳业拥有门店980家。"
  supported: ["3.56亿元"]
  contradicted: ["1280家"]
- sources:
    - "The Tessel Bridge is 1,850 metres long. It opened on 14 March 2009 and cost £212 million to build."
    - "Opened in March 2009, the Tessel Bridge is 1.85 km long. The bridge cost £260 million to build."
  supported: ["1,850 metres", "14 March 2009"]
  contradicted: ["£212 million"]
- sources:
    - "Mount Averil is 2,914 metres high. The Averil tunnel was completed in 1974. The tunnel is 6.2 km long."
    - "Mount Averil is 9,560 feet high. The Averil tunnel was completed in 1976. The nearby Corrin tunnel is 4.1 km long."
  supported: ["2,914 metres"]
  contradicted: ["1974"]
- sources:
    - "Norvik's revenue was $5.1 million in 2022. Norvik's revenue was $6.3 million in 2023."
    - "Norvik's revenue was $4.4 million in 2021. Norvik expects revenue of $7 million in 2024."
- sources:
    - "Brightwell had 310 employees in 2019. Brightwell's operating margin was 11.5% in 2019."
    - "Brightwell had 540 employees in 2023. Brightwell's gross margin was 38% in 2019."
- sources:
    - "# Alder Systems\n\nThe company employs 500 people. Revenue was $12.5 million in 2023."
    - "# Birch Logistics\n\nThe company employs 720 people. Revenue was $12.5 million in 2023."
- sources:
    - "Calloway Bank is based in Leeds. It has 85 branches. It was founded in 1921."
    - "Dunmore Bank is based in Leeds. It has 112 branches. It was founded in 1921."
- sources:
    - "Vantor's revenue was $80 million in 2023. Vantor opened 12 stores in 2023."
    - "Vantor's online revenue was $22 million in 2023. Vantor closed 12 stores in 2023. In Europe, Vantor's revenue was $31 million in 2023."
- sources:
    - "Kestrel Air carried 9.4 million passengers in 2023. Kestrel Air hired 300 pilots in 2023."
    - "Kestrel Air carried 2.1 million passengers in the first quarter of 2023. Kestrel Air carried 3.3 million international passengers in 2023. Kestrel Air trained 300 pilots in 2023."
- sources:
    - "Lumo's revenue was €10 million in 2023. Lumo's costs were $7.5 million in 2023."
    - "Lumo's revenue was $10.8 million in 2023. Lumo's costs were £7.5 million in 2023."
- sources:
    - "Unemployment in Varland rose by 2 percentage points in 2020. Inflation in Varland was 3.1% in 2020."
    - "Unemployment in Varland rose to 7% in 2020. In 2020, Varland's inflation stood at 3.1 per cent."
  supported: ["3.1%"]
- sources:
    - "Exports from Merrow fell 6% in 2023. The population of Merrow was about 1.2 million in 2020."
    - "Merrow's exports rose 6% in 2023. According to the census, Merrow had a population of 1,187,432 in 2020."
  supported: ["1.2 million"]
  contradicted: ["6%"]
- sources:
    - "Tarn Motors sold 48,500 vehicles in 2022. Tarn Motors' deliveries grew 14% in 2022."
    - "In 2022 Tarn Motors sold nearly 50,000 vehicles. Deliveries at Tarn Motors declined by 14% in 2022."
  supported: ["48,500"]
  contradicted: ["14%"]
- sources:
    - "Pellam has more than 500 customers. Pellam has over 2,000 suppliers."
    - "Pellam has 530 customers. Pellam has 1,400 suppliers."
  supported: ["500"]
  contradicted: ["2,000"]
- sources:
    - "The Ostrey flood displaced at least 3,000 people. The flood destroyed 240 homes."
    - "The Ostrey flood displaced 3,150 people, officials said. The Ostrey flood damaged 900 homes."
  supported: ["3,000"]
- sources:
    - "Quill did not reach 40,000 subscribers in 2023. Quill aims to have 90 offices in 2026."
    - "Quill reached 40,000 subscribers in 2023. Quill could have 60 offices in 2026."
- sources:
    - "Ferrow's debt was $14 million in 2021. Ferrow has 19 factories."
    - "Ferrow denied that its debt was $14 million in 2021. If the merger goes ahead, Ferrow will have 26 factories."
- sources:
    - "Sable won the design award in 2018. Sable opened a factory in 2015. Sable signed a $4 million contract."
    - "Sable won the design award in 2021. Sable opened a factory in 2020. Sable signed a $9 million contract."
- sources:
    - "Wren Energy raised prices in March 2022. Wren Energy acquired Solis in 2019. Wren Energy launched a new tariff in 2020."
    - "Wren Energy raised prices in October 2022. Wren Energy acquired Tidewater in 2021. Wren Energy launched a new tariff in 2023."
- sources:
    - "# Corvid results\n\n| Year | Revenue ($m) | Employees |\n|---|---|---|\n| 2022 | 41.5 | 380 |\n| 2023 | 47.9 | 415 |"
    - "Corvid's revenue was $47.9 million in 2023. Corvid had 450 employees in 2023."
  supported: ["47.9"]
  contradicted: ["415"]
- sources:
    - "Ibex reported an operating profit of £8.2 million in 2024. Ibex's turnover was £96 million in 2024."
    - "# Ibex accounts\n\n| £ million | 2023 | 2024 |\n|---|---|---|\n| Turnover | 88.0 | 91.3 |\n| Operating profit | 7.1 | 8.2 |"
  supported: ["£8.2 million"]
  contradicted: ["£96 million"]
- sources:
    - "Zephyr's revenue was 1.2 million yuan in 2023. Zephyr had 64 employees in 2023."
    - "Zephyr 2023年营收为120万元。Zephyr 2023年有员工75人。"
  supported: ["1.2 million yuan"]
  contradicted: ["64"]
- sources:
    - "Lantern Games had 35 million users in 2024. Lantern Games' net profit was US$210 million in 2024."
    - "2024年，灯笼游戏的用户达到3500万人。灯笼游戏2024年净利润为15亿元。"
  supported: ["35 million"]
- sources:
    - "临江市2022年常住人口为356万人。临江市2022年生产总值为2180亿元。"
    - "望海市2022年常住人口为412万人。临江市2021年生产总值为2010亿元。临江市2022年人均生产总值为6.1万元。"
- sources:
    - "云帆汽车2023年销量为21.5万辆。云帆汽车2023年出口增长30%。"
    - "云帆汽车2023年上半年销量为9.8万辆。云帆汽车2023年海外销量为4万辆。云帆汽车预计2024年销量将达到30万辆。2023年云帆汽车进口增长30%。"
- sources:
    - "松岭水库于1998年建成，总库容为4.2亿立方米。大坝高87米。"
    - "松岭水库建成于1996年。松岭水库总库容4.2亿立方米。"
  supported: ["4.2亿立方米"]
  contradicted: ["1998年"]
- sources:
    - "澄湖大桥全长3.8公里，于2015年6月通车。澄湖大桥总投资二十五亿元。"
    - "澄湖大桥全长3800米。该桥于2016年6月通车。澄湖大桥总投资25亿元。"
  supported: ["3.8公里", "二十五亿元"]
  contradicted: ["2015年6月"]
- sources:
    - "The trial enrolled 1,204 patients at twelve hospitals. Mortality was 8.1% in the treatment group and 11.3% in the placebo group."
    - "The trial enrolled 1,240 patients. Mortality in the placebo group was 11.3%. The trial ran at 12 hospitals."
  supported: ["11.3%", "twelve"]
  contradicted: ["1,204"]
- sources:
    - "The survey covered 2,500 households. Of these, 62% own a car and 35% own a bicycle."
    - "The survey covered 2,500 households in all. It found that 41% own a bicycle. Only 9% own a motorcycle."
  supported: ["2,500"]
  contradicted: ["35%"]
- sources:
    - "Marlow's revenue was $9.2 million in 2023, up from $7.7 million in 2022. Marlow's profit was $1.1 million last year."
    - "Marlow's revenue was $7.7 million in 2022. Marlow's profit was $0.6 million last year."
  supported: ["$7.7 million"]
- sources:
    - "Hollis grew its headcount from 120 to 185 in 2023. Hollis shipped 52,000 units this year."
    - "Hollis' headcount was 185 in 2023. Hollis shipped 38,000 units this year."
  supported: ["185"]
- sources:
    - "# Tamsin Group 2023\n\n## Retail\n\nRevenue was $30 million.\n\n## Wholesale\n\nRevenue was $18 million."
    - "# Tamsin Group 2023\n\nTamsin Group's revenue was $48 million in 2023. Tamsin's wholesale revenue was $18 million in 2023."
  supported: ["$18 million"]
- sources:
    - "# City library report 2019\n\nThe library has 14 branches. It lent 820,000 books."
    - "# City library report 2024\n\nThe library has 11 branches. It lent 640,000 books."
- sources:
    - "Ardent's revenue was EUR 1,2 million in 2023. Ardent sold 1.250.000 bottles in 2023."
    - "Ardent's revenue was €1.2m in 2023. Ardent sold 1.25 million bottles in 2023."
  supported: ["EUR 1,2 million", "1.250.000"]
- sources:
    - "Galen Labs raised $1.5bn in 2021. Galen Labs' market share was between 10% and 15% in 2021. See page 12 and table 3."
    - "In 2021, Galen Labs raised 1,500 million dollars. Galen Labs' market share was 12% in 2021. See page 14 and table 3."
  supported: ["$1.5bn"]
- sources:
    - "Ada Renwick was born on 3 May 1911 in Dundee. She died in 1994. She published 23 novels."
    - "Ada Renwick was born in Dundee on May 3, 1911. Renwick died in 1996. Her brother Tom Renwick was born in 1914."
  supported: ["3 May 1911"]
  contradicted: ["1994"]
- sources:
    - "The Treaty of Elmsford was signed on 9 July 1852. It was ratified in 1853. The treaty has 31 articles."
    - "The Treaty of Elmsford was signed on 19 July 1852. The Treaty of Elmsford contains 31 articles. It expired in 1902."
  supported: ["31"]
  contradicted: ["9 July 1852"]
- sources:
    - "Nimbus made a loss of $3.2 million in 2022. Nimbus' revenue was $55 million in 2022, excluding licences. The Nimbus X2 weighs 1.4 kg."
    - "Nimbus made a profit of $3.2 million in 2022. Nimbus' revenue was $64 million in 2022. The Nimbus X3 weighs 1.1 kg."
- sources:
    - "The basic plan of Plover costs $12 per month. Plover's average order value was $54 in 2023. The Model 5 has a range of 410 km."
    - "The basic plan of Plover costs $120 per year. Plover's median order value was $39 in 2023. The Model 7 has a range of 520 km."
- sources:
    - "# Port of Skarn: 2023 in review\n\nIt was a busy year on the quays. The port handled 7.8 million tonnes of cargo, a record, and welcomed 96 cruise ships. Staff numbers were stable at 640."
    - "Cargo volumes at the Port of Skarn hit 7.8 million tonnes in 2023, the harbour authority said on Monday. The Port of Skarn welcomed 104 cruise ships in 2023."
  supported: ["7.8 million tonnes"]
  contradicted: ["96"]
- sources:
    - "# Fenwick University facts\n\nEstablished in 1964, Fenwick University is home to 18,400 students. Its endowment stood at $730 million in 2022, and tuition is $21,000 a year."
    - "With roughly 18,000 students, Fenwick University is the largest in the county. The university was founded in 1964. Fenwick's endowment was worth $655 million in 2022, after a poor year for markets."
  supported: ["1964", "18,400"]
  contradicted: ["$730 million"]
- sources:
    - "In 2023 Redfern and Oakes had revenue of $20 million and $35 million respectively. Redfern paid Oakes $2 million in 2023."
    - "Oakes had revenue of $35 million in 2023. Oakes paid Redfern $5 million in 2023."
  supported: ["$35 million"]
- sources:
    - "Sorrel's revenue was $14.0 million in fiscal 2023. Sorrel's exports to Canada were $3 million in 2023."
    - "Sorrel's revenue was $15.6 million in calendar 2023. Sorrel's imports from Canada were $1 million in 2023. Canada's exports to Sorrel were $8 million in 2023."
- sources:
    - "# 北辰物流2022年度总结\n\n公司全年完成订单4,860万单，同比下降3.5%。研发投入达到1.2亿元，占营收的4%。"
    - "北辰物流2022年完成订单4860万单。北辰物流2022年研发投入为9500万元。南星物流2022年完成订单3100万单。"
  supported: ["4,860万单"]
  contradicted: ["1.2亿元"]
- sources:
    - "# 明德医院简介\n\n明德医院始建于1952年，现有床位1500张，职工2300余人。2023年门诊量为210万人次。"
    - "明德医院建于1952年。目前明德医院有床位1200张。2023年，明德医院门诊量达210万人次，住院量为6.5万人次。"
  supported: ["1952年", "210万人次"]
  contradicted: ["1500张"]
- sources:
    - "# Brindle Coffee: 2024 annual results\n\nLEEDS, 4 March 2025 – Brindle Coffee plc today announced its results for the year ended 31 December 2024. Group revenue increased by 9.4% to £312.6m (2023: £285.7m), reflecting new openings and higher prices. Adjusted operating profit was £27.1m. At the year end the Group had 418 shops."
    - "Coffee chain Brindle said on Tuesday that revenue climbed to £313m in 2024, from £286m in 2023, as it pressed ahead with expansion. Operating profit came in at £19.8m in 2024. Brindle, which was set up in 1996, now has 430 shops."
  supported: ["£312.6m", "£285.7m"]
- sources:
    - "# Harrow Mutual 2023 statement\n\nHarrow Mutual paid out £1.92bn in claims in 2023 (2022: £1.64bn). Membership grew by 3% to 2.4 million. Our chief executive, Jo Marsh, 54, has led the society since 2017."
    - "Insurer Harrow Mutual paid £1.9 billion in claims during 2023, its accounts show. Harrow Mutual's membership was 2.1 million in 2023. Its chairman, Peter Lund, 67, steps down in May."
  supported: ["£1.92bn"]
  contradicted: ["2.4 million"]
- sources:
    - "A magnitude 6.8 earthquake struck the Kessa region on 12 February 2021, killing 214 people and injuring more than 1,500. Damage was estimated at $2.3 billion."
    - "The earthquake in the Kessa region on February 12, 2021 killed 231 people, the interior ministry said. A second earthquake, in 2022, killed 18 people."
  contradicted: ["214"]
- sources:
    - "The fire at the Dalby warehouse broke out on 3 June 2020. It destroyed 4,200 square metres of storage. About 120 firefighters attended."
    - "The Dalby warehouse fire destroyed 4,200 sq m of storage. Some 60 firefighters attended at first. Another 45 firefighters attended later."
  supported: ["4,200"]
- sources:
    - "In the third quarter of 2023, Voltaic shipped 41,300 batteries. Gross margin improved to 22.4% from 19.0% a year earlier. Cash stood at $210 million."
    - "Voltaic shipped 41,300 batteries in Q3 2023. Voltaic's Q3 2023 gross margin was 20.1%. Voltaic shipped 44,000 batteries in Q4 2023. Cash stood at $185 million."
  supported: ["41,300"]
  contradicted: ["22.4%"]
- sources:
    - "Pinewood Schools spent $11,400 per pupil in 2022. Teachers earned $58,000 on average. Class sizes averaged 24 pupils in primary schools."
    - "Pinewood Schools spent $94 million in 2022. Principals earned $96,000 on average. Class sizes averaged 29 pupils in secondary schools."
- sources:
    - "Orbis has two divisions. The software division is growing. Revenue was $140 million in 2023."
    - "Orbis has two divisions. The hardware division is shrinking. Revenue was $95 million in 2023."
  supported: ["two"]
- sources:
    - "Tern Airways flies to 60 cities. Its cargo subsidiary has done well. It has 14 aircraft."
    - "Tern Airways is the national carrier. It has 88 aircraft."
- sources:
    - "Critics say that Ombra cut 900 jobs in 2022. Ombra's emissions fell by a third. Ombra's emissions were 1.8 million tonnes in 2022."
    - "Ombra cut 650 jobs in 2022. Ombra's emissions were 1,800,000 tonnes in 2022. Ombra's emissions were 2.7 million tonnes in 2019."
  supported: ["1.8 million tonnes"]
  contradicted: ["900"]
- sources:
    - "The Larch vaccine was 91% effective against severe disease. The study followed 30,420 adults for six months. Side effects occurred in 4.2% of women."
    - "The Larch vaccine was 67% effective against infection. The study followed 30,420 adults. Side effects occurred in 2.9% of men."
  supported: ["30,420"]
- sources:
    - "新华社电 记者从市统计局获悉，2023年江宁港完成货物吞吐量2.35亿吨，比上年增长6.2%；集装箱吞吐量达到480万标箱。"
    - "江宁港2023年货物吞吐量为2.35亿吨，同比增长4.8%。江宁港2023年外贸货物吞吐量为0.61亿吨。"
  supported: ["2.35亿吨"]
  contradicted: ["6.2%"]
- sources:
    - "# 鸿图电子2024年半年度报告\n\n报告期内，公司实现营业收入18.6亿元，归属于上市公司股东的净利润2.1亿元。研发人员共1,032人。"
    - "鸿图电子2024年实现营业收入41.2亿元。鸿图电子2024年上半年营收18.6亿元。"
  supported: ["18.6亿元"]
- sources:
    - "小满茶饮在上海有门店120家。小满茶饮2022年融资3亿元。小满茶饮的创始人今年35岁。"
    - "小满茶饮在北京有门店85家。小满茶饮2022年融资2亿元。小满茶饮共有门店900家。"
  contradicted: ["3亿元"]
- sources:
    - "东岭一中有学生3200人，教师260人。东岭一中创办于1958年。"
    - "东岭二中有学生2100人，教师180人。东岭二中创办于1958年。"
- sources:
    - "Quarry Lane Stadium holds 32,500 spectators. Tickets cost £35. The record attendance of 41,200 was set in 1953."
    - "Quarry Lane Stadium holds 28,900 spectators. Tickets for children cost £12. The away end holds 3,000 spectators."
  contradicted: ["32,500"]
- sources:
    - "Lake Ellery has an area of 58 km² and a maximum depth of 112 m. It lies 640 m above sea level. It froze over in 1963."
    - "Lake Ellery covers an area of 22.4 square miles. Its maximum depth is 140 metres. Its average depth is 48 metres. It froze over in 2010."
  supported: ["58 km²"]
  contradicted: ["112 m"]
- sources:
    - "Interest rates in Corland rose by 0.25 percentage points in March 2023. House prices in Corland fell 1.1% in March 2023."
    - "Interest rates in Corland rose by 25 basis points in March 2023. House prices in Corland fell 4.6% in the year to March 2023."
  supported: ["0.25 percentage points"]
- sources:
    - "Maple Trust gave $250,000 to the food bank in 2021. Maple Trust had assets of $18.5 million on 30 June 2021."
    - "Maple Trust gave $400,000 to the hospice in 2021. Maple Trust had assets of $21.2 million on 31 December 2021."
- sources:
    - "Sundial raised $12 million in a Series A round in 2020. Sundial was valued at $90 million in 2020. Sundial launched its app in Canada in 2021."
    - "Sundial raised $40 million in a Series B round in 2020. Sundial was valued at $90m in 2020. Sundial launched its app in 2018."
  supported: ["$90 million"]
- sources:
    - "The Wexley council's budget for 2024 is £410 million. Wexley recycled 44% of its waste in 2023, compared with 47% nationally."
    - "Wexley recycled 44% of its waste in 2023. The Wexley council spent £436 million in 2024. Nationally, 47% of waste was recycled in 2023."
  supported: ["44%", "47%"]
- sources:
    - "# Acorn Bikes\n\n| Region | Units sold | Growth (%) |\n|---|---|---|\n| North | 12,400 | 5.5 |\n| South | 9,150 | -2.0 |"
    - "# Acorn Bikes\n\n| Region | Units sold | Growth (%) |\n|---|---|---|\n| North | 12,400 | 5.5 |\n| South | 9,510 | 2.0 |\n| West | 7,020 | 1.0 |"
  supported: ["12,400", "5.5"]
  contradicted: ["9,150", "-2.0"]
- sources:
    - "# Team list\n\n| Name | Born | Goals |\n|---|---|---|\n| Ivo Brandt | 1991 | 14 |\n| Luca Brandt | 1995 | 3 |"
    - "Ivo Brandt was born in 1992. Luca Brandt was born in 1995. Max Brandt was born in 1999."
  supported: ["1995"]
  contradicted: ["1991"]
- sources:
    - "Juniper's revenue was up 20% in 2023 and its costs were down 5%. Juniper's debt was cut by $30 million in 2023."
    - "Juniper's revenue grew by 20 percent in 2023. Juniper's costs fell 8% in 2023. Juniper's debt was cut to $120 million in 2023."
  supported: ["20%"]
  contradicted: ["5%"]
- sources:
    - "Rowan Steel's output dropped to 3.1 million tonnes in 2020. Rowan Steel reduced its workforce by 400 in 2020. Rowan Steel's prices doubled to $900 in 2021."
    - "Rowan Steel produced 3.1m tonnes in 2020. Rowan Steel reduced its workforce to 5,200 in 2020. Rowan Steel's prices were $900 in 2021."
  supported: ["3.1 million tonnes", "$900"]
