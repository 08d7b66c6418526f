listen: :8080
web: {listen: ":8081", public_url: "https://lookout-pages.example.com"}
