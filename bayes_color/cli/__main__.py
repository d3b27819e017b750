from bayes_color.cli.main import main

main()
