from mirquant.cli.main import run

run()
