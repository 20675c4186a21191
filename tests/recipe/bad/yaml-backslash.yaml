data: {t: "C:\work\items.csv"}
