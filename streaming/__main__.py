from streaming.cli.main import main

main()
