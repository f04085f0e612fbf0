from kxray.cli.main import main

main()
